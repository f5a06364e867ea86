NVCC ?= nvcc
NVCCFLAGS ?= -Wno-deprecated-gpu-targets
GTEST_LIBS ?= -lgtest_main -lgtest
BUILD ?= build
PROGRAM ?= kernels

include architectures.mk

COMPILE = $(NVCC) -std=c++17 -I. $(NVCCFLAGS)
HEADERS := $(wildcard device/*.cuh support/*.h module/*.h)
SOURCES := $(wildcard tests/*.cu support/*.cpp module/*.cpp) module/images.S
OBJECTS := $(SOURCES:%=$(BUILD)/%.o)

$(PROGRAM): $(OBJECTS)
	$(NVCC) $(NVCCFLAGS) $(GENCODE) --no-device-link $^ $(LDFLAGS) $(GTEST_LIBS) -ldl -lpthread -o $@

# One file for each call, or a compiler cache cannot help.
$(BUILD)/%.cu.o: %.cu $(HEADERS)
	@mkdir -p $(@D)
	$(COMPILE) $(GENCODE) -c $< -o $@

$(BUILD)/%.cpp.o: %.cpp $(HEADERS)
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(BUILD)/loadable.ptx: device/loadable.cuh
	@mkdir -p $(@D)
	$(COMPILE) -x cu -arch=compute_$(LOWEST_ARCH) -ptx $< -o $@

# Cubins only: with PTX beside them the driver could hide a cubin that does not load.
$(BUILD)/loadable.fatbin: $(BUILD)/loadable.ptx
	$(COMPILE) $(foreach n,$(ARCH_NUMBERS),-gencode arch=compute_$(LOWEST_ARCH),code=sm_$(n)) -fatbin $< -o $@

$(BUILD)/module/images.S.o: module/images.S $(BUILD)/loadable.ptx $(BUILD)/loadable.fatbin
	@mkdir -p $(@D)
	$(CXX) -Wa,-I$(BUILD) -c $< -o $@

clean:
	rm -rf $(BUILD) $(PROGRAM)

.PHONY: clean
.DELETE_ON_ERROR:
