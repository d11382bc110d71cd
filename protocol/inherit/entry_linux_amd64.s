#include "go_asm.h"
#include "textflag.h"

// The programs start here, and note their signals; see signals_linux.go.
TEXT turbod_entry(SB), NOSPLIT|NOFRAME, $0
	MOVQ $1, DI
	MOVQ $0, SI
	LEAQ ·firstActions(SB), DX
	MOVQ $8, R10

next:
	MOVQ $const_sysSigaction, AX
	SYSCALL
	ADDQ $const_actionSize, DX
	INCQ DI
	CMPQ DI, $const_lastSignal
	JLE  next

	MOVQ $0, DI
	LEAQ ·firstMask(SB), DX
	MOVQ $const_sysSigprocmask, AX
	SYSCALL
	MOVB $1, ·noted(SB)
	JMP  _rt0_amd64_linux(SB)
