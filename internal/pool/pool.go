// Package pool lends goroutines to jobs. They start on demand and sleep when idle, so the pool costs no
// CPU between bursts of work and needs no closing.
package pool

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// Job is work that any number of goroutines can share.
type Job interface {
	// Help does parts of the job until none is left to start.
	Help()
}

// Team is the helpers of one job. It may be reused after Wait, and must not be copied.
type Team struct {
	job    Job
	seats  atomic.Int32 // how many more helpers may join
	wanted int32
	left   chan struct{} // one value from each helper that has joined and finished
}

// maxHelpers bounds the goroutines in the pool.
const maxHelpers = 1023

// helper is the mailbox of one goroutine.
type helper chan *Team

var pool struct {
	sync.Mutex
	idle    []helper // a stack: the last one in may still be awake
	started int
}

// Start invites up to n helpers to a job, which the caller is expected to work on too. It never waits for
// one, and never grows the pool past n, so concurrent jobs share the helpers that there are.
func (t *Team) Start(job Job, n int) {
	if n = min(n, maxHelpers); n == 0 {
		return
	}
	if t.left == nil {
		t.left = make(chan struct{}, maxHelpers)
	}
	t.job, t.wanted = job, int32(n)
	t.seats.Store(t.wanted)
	pool.Lock()
	defer pool.Unlock()
	for range n {
		if len(pool.idle) == 0 && pool.started < n {
			h := make(helper, 1)
			pool.idle, pool.started = append(pool.idle, h), pool.started+1
			go h.serve()
		}
		last := len(pool.idle) - 1
		if last < 0 {
			return
		}
		pool.idle[last] <- t
		pool.idle = pool.idle[:last]
	}
}

// Wait returns when the helpers that joined the job have left it. It does not wait for late ones.
func (t *Team) Wait() {
	for range t.wanted - t.seats.Swap(0) {
		receive(t.left)
	}
	t.job, t.wanted = nil, 0
}

// join takes a seat. A helper that is late for one job may get a seat in the team's next.
func (t *Team) join() bool {
	for seats := t.seats.Load(); seats > 0; seats = t.seats.Load() {
		if t.seats.CompareAndSwap(seats, seats-1) {
			return true
		}
	}
	return false
}

func (h helper) serve() {
	for {
		t := receive(h)
		joined := t.join()
		if joined {
			t.job.Help()
		}
		pool.Lock()
		pool.idle = append(pool.idle, h) // before leaving, so that the caller's next job finds h
		pool.Unlock()
		if joined {
			t.left <- struct{}{}
		}
	}
}

// Waking a sleeping goroutine can take 100 µs in a virtual machine, as long as a whole layer. So one that
// expects a value soon stays awake for that long, and between looks lets any other goroutine run.
const (
	awake = 100 * time.Microsecond
	look  = 10 * time.Microsecond
)

func receive[T any](c chan T) T {
	start, yield := time.Now(), look
	for waited := time.Duration(0); len(c) == 0 && waited < awake; waited = time.Since(start) {
		if waited >= yield {
			runtime.Gosched()
			yield += look
		}
	}
	return <-c
}
