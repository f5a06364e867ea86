# Turns CUDAARCHS, in CMake's spelling ("80;90a-real"), into nvcc's flags.

ARCHS := $(subst ;, ,$(or $(CUDAARCHS),80))
REAL_ARCHS := $(patsubst %-real,%,$(filter-out %-virtual,$(ARCHS)))
VIRTUAL_ARCHS := $(patsubst %-virtual,%,$(filter-out %-real,$(ARCHS)))

GENCODE := $(foreach a,$(REAL_ARCHS),-gencode arch=compute_$(a),code=sm_$(a)) \
           $(foreach a,$(VIRTUAL_ARCHS),-gencode arch=compute_$(a),code=compute_$(a))

ARCH_NUMBERS := $(shell printf '%s\n' $(ARCHS) | sed 's/[^0-9].*//' | sort -nu)
LOWEST_ARCH := $(firstword $(ARCH_NUMBERS))
