/* Embeds both forms of device/loadable.cuh, so that the program needs no file beside it. */
    .section .rodata

    .global loadable_cubins
    .balign 16
loadable_cubins:
    .incbin "loadable.fatbin"

    .global loadable_ptx
loadable_ptx:
    .incbin "loadable.ptx"
    .byte 0

    .section .note.GNU-stack, "", %progbits
