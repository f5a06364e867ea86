# All that `engine: kubernetes` needs. Apply it with: kubectl apply -f role.yaml
apiVersion: v1
kind: Namespace
metadata: {name: orchestrate}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: orchestrate, namespace: orchestrate}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: orchestrate, namespace: orchestrate}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [create, list, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: orchestrate, namespace: orchestrate}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: orchestrate}
subjects: [{kind: ServiceAccount, name: orchestrate, namespace: orchestrate}]
---
# Optional. Node labels give the driver and gpu axes, the default arch, and verdicts before a build.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: orchestrate-nodes}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: orchestrate-nodes}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: orchestrate-nodes}
subjects: [{kind: ServiceAccount, name: orchestrate, namespace: orchestrate}]
