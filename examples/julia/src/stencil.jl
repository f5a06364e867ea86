using CUDA

function second_difference_kernel!(result, samples)
    i = (blockIdx().x - 1) * blockDim().x + threadIdx().x
    if i <= length(result)
        @inbounds result[i] = samples[i] - 2 * samples[i+1] + samples[i+2]
    end
    return nothing
end

"The same as `diff(diff(samples))`, in one kernel."
function second_difference(samples::CuVector)
    result = similar(samples, max(length(samples) - 2, 0))
    isempty(result) && return result
    @cuda threads=256 blocks=cld(length(result), 256) second_difference_kernel!(result, samples)
    return result
end
