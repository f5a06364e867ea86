#include "support/scalar.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cstdint>
#include <cstring>
#include <stdexcept>

namespace {

// Calls `use` with a value of the stored type, and one of the type through which that converts to double.
template <class Use>
void with_part_type(cudaDataType type, Use use) {
    switch (type) {
        case CUDA_R_64F:
            return use(double{}, double{});
        case CUDA_R_32F:
            return use(float{}, float{});
        case CUDA_R_16F:
            return use(__half{}, float{});
        case CUDA_R_16BF:
            return use(__nv_bfloat16{}, float{});
        case CUDA_R_8F_E4M3:
            return use(__nv_fp8_e4m3{}, float{});
        case CUDA_R_32I:
            return use(std::int32_t{}, double{});
        case CUDA_R_8I:
            return use(std::int8_t{}, double{});
        default:
            throw std::invalid_argument("no conversion for this element type");
    }
}

}  // namespace

std::vector<char> Scalar::pack(const std::vector<Number>& values) const {
    std::vector<char> packed(values.size() * bytes());
    with_part_type(part_type, [&](auto stored, auto wide) {
        using Stored = decltype(stored);
        using Wide = decltype(wide);
        for (size_t i = 0; i < values.size(); ++i) {
            const Stored parts[] = {Stored(Wide(values[i].real())), Stored(Wide(values[i].imag()))};
            std::memcpy(&packed[i * bytes()], parts, bytes());
        }
    });
    return packed;
}

std::vector<Number> Scalar::unpack(const std::vector<char>& packed) const {
    std::vector<Number> values(packed.size() / bytes());
    with_part_type(part_type, [&](auto zero, auto wide) {
        using Wide = decltype(wide);
        for (size_t i = 0; i < values.size(); ++i) {
            decltype(zero) parts[] = {zero, zero};
            std::memcpy(static_cast<void*>(parts), &packed[i * bytes()], bytes());
            values[i] = Number(Wide(parts[0]), Wide(parts[1]));
        }
    });
    return values;
}
