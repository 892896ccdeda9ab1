package conv

import (
	"runtime"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/internal/div"
	"github.com/saffron/saffron/internal/move"
	"github.com/saffron/saffron/internal/pool"
)

// operands are the tensors of one run.
type operands struct {
	dst, src view
	matrix   matrix // a MatMul's weights
}

// method is a way to get a tile's sums. The loops around it, over threads, tiles and channels, and
// the step from sums to outputs, are the same for all.
type method interface {
	// begin prepares the worker for its tile.
	begin(w *worker)
	// sum leaves in the worker's sums those of n output channels from c on, which is one chunk at most.
	sum(w *worker, c, n int)
}

// job is one run, which its workers share.
type job struct {
	*program
	operands
	next    atomic.Int64 // the first item that no worker has taken
	failure atomic.Pointer[error]
}

// worker is one goroutine's workspace. Kernel arguments live here because a call through a table would
// move them from the stack to the heap.
type worker struct {
	*job
	own  job // if this worker is the caller
	team pool.Team

	tile
	partStart int // the item's first output channel
	staging
	summing
	sweeping
	transforming
	finishing
	matrixPacking
	mover move.Mover
}

// tile is the part of a pass's output that a worker is on.
type tile struct {
	pass          *pass
	image, y0, x0 int
	height, width int
}

// idle is the free list. It is a stack, so that the next run gets the workspace that is still in the
// cache, and bounded, so that a burst of concurrent runs does not hold memory for ever.
var idle = struct {
	sync.Mutex
	workers []*worker
}{workers: make([]*worker, 0, max(4*runtime.NumCPU(), 16))}

func newWorker() *worker {
	idle.Lock()
	defer idle.Unlock()
	last := len(idle.workers) - 1
	if last < 0 {
		return new(worker)
	}
	w := idle.workers[last]
	idle.workers[last], idle.workers = nil, idle.workers[:last]
	return w
}

// release returns w to the free list, with no reference to a plan or to the caller's memory.
func (w *worker) release() {
	w.job, w.own.program, w.own.operands, w.pass = nil, nil, operands{}, nil
	w.copyArgs, w.multiplyArgs, w.finishArgs = asm.Copy{}, asm.Multiply{}, asm.Finish{}
	w.sweepArgs.Src, w.sweepArgs.Weights, w.filter.offsets, w.winogradArgs.Centres = nil, nil, nil, nil
	w.mover.Release()
	idle.Lock()
	defer idle.Unlock()
	if len(idle.workers) < cap(idle.workers) {
		idle.workers = append(idle.workers, w)
	}
}

func (p *program) run(o operands) error {
	w := newWorker()
	defer w.release()
	j := &w.own
	j.program, j.operands = p, o
	j.next.Store(0)
	w.team.Start(j, p.threads-1)
	w.work(j)
	w.team.Wait()
	if err := j.failure.Swap(nil); err != nil {
		return *err
	}
	return nil
}

// Help makes a job a pool.Job.
func (j *job) Help() {
	w := newWorker()
	defer w.release()
	w.work(j)
}

func (w *worker) work(j *job) {
	w.job, w.mover.Tier = j, j.tier
	for current := -1; ; {
		item := int(j.next.Add(1)) - 1
		if item >= j.tiles*j.parts {
			return
		}
		if index := item / j.parts; index != current {
			current = index
			w.locate(index)
			w.method.begin(w)
		}
		first := item % j.parts * j.partSize
		w.compute(first, min(first+j.partSize, j.outputs))
	}
}

// locate moves the worker to a tile.
func (w *worker) locate(index int) {
	s := &w.passes[sort.Search(len(w.passes), func(i int) bool { return w.passes[i].firstTile > index })-1]
	index -= s.firstTile
	across, down := div.Ceil(s.x.count, s.x.tile), div.Ceil(s.y.count, s.y.tile)
	y, x := index/across%down*s.y.tile, index%across*s.x.tile
	w.tile = tile{s, index / across / down, y, x, min(s.y.tile, s.y.count-y), min(s.x.tile, s.x.count-x)}
	w.startFinishing()
}

// compute writes a range of the tile's output channels.
func (w *worker) compute(first, end int) {
	w.partStart = first
	for c := first; c < end; c += w.chunk {
		n := min(w.chunk, end-c)
		w.method.sum(w, c, n)
		for lane := 0; lane < n; lane += asm.Block {
			w.finish(c+lane, lane)
		}
	}
}
