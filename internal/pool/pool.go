// Package pool lends goroutines to jobs. They start on demand and sleep when idle, so the pool costs no
// CPU between jobs and needs no closing.
package pool

import (
	"sync"
	"sync/atomic"
)

// MaxHelpers bounds the goroutines in the pool.
const MaxHelpers = 255

// Job is work that any number of goroutines can share.
type Job interface {
	// Help does parts of the job until none is left to start.
	Help()
}

// Team is the helpers of one job. It may be reused after Wait, and must not be copied.
type Team struct {
	job  Job
	done sync.WaitGroup
}

var (
	idle, started atomic.Int32
	requests      = make(chan *Team, MaxHelpers)
)

// Start sets up to n helpers to work on job, which the caller is expected to work on too. It never
// waits for one, and never grows the pool past n, so concurrent jobs share the helpers that there are.
func (t *Team) Start(job Job, n int) {
	t.job = job
	for range n {
		switch {
		case adjust(&idle, -1, func(v int32) bool { return v > 0 }):
		case adjust(&started, 1, func(v int32) bool { return int(v) < min(n, MaxHelpers) }):
			go helper()
		default:
			return
		}
		t.done.Add(1)
		requests <- t
	}
}

// Wait returns when all helpers have left the job.
func (t *Team) Wait() {
	t.done.Wait()
	t.job = nil
}

// adjust adds delta to a counter if its value allows it.
func adjust(counter *atomic.Int32, delta int32, allows func(int32) bool) bool {
	for v := counter.Load(); allows(v); v = counter.Load() {
		if counter.CompareAndSwap(v, v+delta) {
			return true
		}
	}
	return false
}

func helper() {
	for t := range requests {
		t.job.Help()
		idle.Add(1) // before Done, so that the caller's next job finds this helper
		t.done.Done()
	}
}
