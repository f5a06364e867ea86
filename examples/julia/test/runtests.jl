using ReTestItems

runtests(@__DIR__; report=true)
