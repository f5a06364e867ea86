"""Where builds and tests run. Only these modules import the Docker and Kubernetes clients."""
