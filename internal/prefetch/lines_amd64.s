#include "go_asm.h"
#include "textflag.h"

// func forReading(spans *Span, n int)
TEXT ·forReading(SB), NOSPLIT, $0-16
	MOVQ spans+0(FP), SI
	MOVQ n+8(FP), CX

span:
	DECQ CX
	JS   done
	MOVQ Span_start(SI), AX
	MOVQ Span_size(SI), BX
	ADDQ $Span__size, SI
	ADDQ AX, BX
	CMPQ AX, BX
	JE   span

line:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	CMPQ       AX, BX
	JB         line
	PREFETCHT0 -1(BX)
	JMP        span

done:
	RET

// func forWriting(start unsafe.Pointer, size uintptr)
TEXT ·forWriting(SB), NOSPLIT, $0-16
	MOVQ start+0(FP), AX
	MOVQ size+8(FP), BX
	ADDQ AX, BX

line:
	// PREFETCHW (AX), which the assembler lacks. Processors without it skip it.
	BYTE $0x0F; BYTE $0x0D; BYTE $0x08
	ADDQ $64, AX
	CMPQ AX, BX
	JB   line
	RET
