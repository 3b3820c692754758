//go:build !noverbs

#include "go_asm.h"
#include "textflag.h"

GLOBL ·gatherEntry(SB), RODATA|NOPTR, $8
DATA ·gatherEntry(SB)/8, $gather<>(SB)

// int gather(struct harvest *h), by the C calling convention. The three pushes
// also leave the stack aligned to 16 bytes, as the functions called need it.
TEXT gather<>(SB), NOSPLIT|NOFRAME, $0
	PUSHQ BX
	PUSHQ R12
	PUSHQ R13
	MOVQ  DI, BX                 // h
	MOVQ  harvest_cq(BX), R12    // h.cq
	LEAQ  harvest_taken(BX), R13 // &h.taken[h.count]
	MOVQ  $0, harvest_count(BX)

take:
	MOVQ cqExHead_id(R12), AX
	MOVQ AX, completion_id(R13)
	MOVL cqExHead_status(R12), AX
	MOVL AX, completion_status(R13)
	MOVL $0, completion_length(R13)
	MOVQ $0, completion_stamp(R13)
	CMPL AX, $const_statusSuccess
	JNE  next

	MOVQ R12, DI
	MOVQ cqExHead_readByteLen(R12), AX
	CALL AX
	MOVL AX, completion_length(R13)
	MOVQ R12, DI
	MOVQ harvest_readStamp(BX), AX
	CALL AX
	MOVQ AX, completion_stamp(R13)

next:
	ADDQ  $completion__size, R13
	INCQ  harvest_count(BX)
	MOVQ  R12, DI
	MOVQ  cqExHead_nextPoll(R12), AX
	CALL  AX
	TESTL AX, AX
	JNE   done
	CMPQ  harvest_count(BX), $const_pollBatch
	JLT   take

done:
	POPQ R13
	POPQ R12
	POPQ BX
	RET
