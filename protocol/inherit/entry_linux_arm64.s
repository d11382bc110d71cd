#include "go_asm.h"
#include "textflag.h"

// The programs start here, and note their signals; see signals_linux.go.
TEXT turbod_entry(SB), NOSPLIT|NOFRAME, $0
	MOVD $1, R4
	MOVD $0, R1
	MOVD $·firstActions(SB), R2
	MOVD $8, R3

next:
	MOVD R4, R0
	MOVD $const_sysSigaction, R8
	SVC
	ADD  $const_actionSize, R2
	ADD  $1, R4
	CMP  $const_lastSignal, R4
	BLE  next

	MOVD $0, R0
	MOVD $·firstMask(SB), R2
	MOVD $const_sysSigprocmask, R8
	SVC
	MOVD $1, R0
	MOVB R0, ·noted(SB)
	JMP  _rt0_arm64_linux(SB)
