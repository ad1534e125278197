// Package task is the life of one SQL call: what is asked ([Call]), what
// happened ([Record]), and the pure state machine between them ([Machine]).
//
// Cancel, timeout, disconnect and shutdown are one event, [Cancel], with a
// [Reason]. The machine sees events one at a time, so every race is settled
// by which came first:
//
//	first                then                 the call ends as
//	-----                ----                 ----------------
//	Cancel               Admitted             stopped, rolled_back; it never runs
//	Cancel               CommitAsked          stopped, rolled_back; no grant is given
//	Cancel               Finished             stopped; a read's rows are dropped
//	CommitAsked          Cancel, unrecorded   stopped, rolled_back; no grant was given yet
//	the last grant       Cancel               completed; the commit is awaited
//	a script's grant     Cancel               stopped, partly_committed
//	a Question           Cancel               stopped, rolled_back; a later answer is ignored
//	nothing irrevocable  Recalled             whatever its next run brings
//	a grant              Recalled             as if it had not been recalled
//	a grant              Lost in the commit   stopped, unknown
//	nothing irrevocable  Lost                 whatever its next run brings
//	a commit or a file   Lost                 engine_recycled, with its true outcome
//	Lost alone           anything             engine_crashed or memory_limit
package task
