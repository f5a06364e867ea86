NVCC ?= nvcc
NVCCFLAGS ?= -Wno-deprecated-gpu-targets
# One folder of tests for each library. Not named LIBRARIES: nvcc reads that from the environment.
FOLDERS ?= cublas cusolver cufft curand nvrtc cusparse
CUDA_LIBS ?= $(FOLDERS:%=-l%) $(if $(filter cublas,$(FOLDERS)),-lcublasLt)
GTEST_LIBS ?= -lgtest_main -lgtest
BUILD ?= build
PROGRAM ?= libraries

HEADERS := $(wildcard support/*.h $(FOLDERS:%=%/*.h))
SOURCES := $(foreach folder,support $(FOLDERS),$(sort $(wildcard $(folder)/*.cpp)))
OBJECTS := $(SOURCES:%.cpp=$(BUILD)/%.o)

$(PROGRAM): $(OBJECTS)
	$(NVCC) $(NVCCFLAGS) --no-device-link $^ $(LDFLAGS) $(CUDA_LIBS) $(GTEST_LIBS) -ldl -lpthread -o $@

# All host code; nvcc compiles it because it knows where the toolkit's headers are.
$(BUILD)/%.o: %.cpp $(HEADERS)
	@mkdir -p $(@D)
	$(NVCC) -std=c++17 -I. $(NVCCFLAGS) -c $< -o $@

clean:
	rm -rf $(BUILD) $(PROGRAM)

.PHONY: clean
.DELETE_ON_ERROR:
