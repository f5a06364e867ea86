@testsetup module Stencil
    export second_difference
    include(joinpath(@__DIR__, "..", "src", "stencil.jl"))
end

@testitem "the runtime is the cell's toolkit" begin
    using CUDA
    @test Base.thisminor(CUDA.runtime_version()) == VersionNumber(ENV["MATRIX_CUDA"])
end

@testitem "matches the host" setup=[Stencil] begin
    using CUDA
    for T in (Int32, Float32, Float64), count in (3, 258, 100_003)
        samples = T.(mod.((1:count) .^ 2, 101))
        @test Array(second_difference(CuArray(samples))) == diff(diff(samples))
    end
end

@testitem "two samples have no second difference" setup=[Stencil] begin
    using CUDA
    @test isempty(second_difference(CuArray([1.0, 2.0])))
end
