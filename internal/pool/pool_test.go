package pool

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

type counting struct {
	next, inside, most atomic.Int32
	done               [200]int
}

func (c *counting) Help() {
	if n := c.inside.Add(1); n > c.most.Load() {
		c.most.Store(n)
	}
	defer c.inside.Add(-1)
	for i := c.next.Add(1) - 1; int(i) < len(c.done); i = c.next.Add(1) - 1 {
		c.done[i]++
	}
}

func TestConcurrentTeamsDoEachItemOnce(t *testing.T) {
	var callers sync.WaitGroup
	for caller := range 6 {
		callers.Go(func() {
			var team Team
			for round := range 300 {
				job, helpers := new(counting), (caller+round)%4
				team.Start(job, helpers)
				job.Help()
				team.Wait()
				assert.Zero(t, job.inside.Load())
				assert.LessOrEqual(t, int(job.most.Load()), helpers+1)
				assert.NotContains(t, job.done, 0)
				assert.NotContains(t, job.done, 2)
			}
		})
	}
	callers.Wait()
	pool.Lock()
	defer pool.Unlock()
	assert.LessOrEqual(t, pool.started, 3)
}

type blocking struct{ entered, release chan struct{} }

func (b blocking) Help() {
	b.entered <- struct{}{}
	<-b.release
}

func TestCallerDoesNotWaitForBusyHelpers(t *testing.T) {
	var busy, other Team
	b := blocking{make(chan struct{}, 3), make(chan struct{})}
	for idle := false; !idle; runtime.Gosched() { // helpers that were late for another test
		pool.Lock()
		idle = len(pool.idle) == pool.started
		pool.Unlock()
	}
	busy.Start(b, 3)
	for range 3 {
		<-b.entered
	}
	job := new(counting)
	other.Start(job, 3)
	job.Help()
	other.Wait()
	assert.EqualValues(t, 1, job.most.Load())
	close(b.release)
	busy.Wait()
}
