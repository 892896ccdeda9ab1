package conv

import (
	"runtime"
	"sort"
	"sync/atomic"

	"github.com/saffron/saffron/asm"
	"github.com/saffron/saffron/internal/move"
	"github.com/saffron/saffron/internal/pool"
)

// operands are the tensors of one run.
type operands struct {
	dst, src view
	matrix   matrix // a MatMul's weights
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
	staging
	summing
	matrixPacking
	mover move.Mover
}

// tile is the part of a pass's output that a worker is on.
type tile struct {
	pass          *pass
	image, y0, x0 int
	height, width int
}

// idleWorkers is bounded, so that a burst of concurrent runs does not hold memory for ever.
var idleWorkers = make(chan *worker, max(4*runtime.NumCPU(), 16))

func newWorker() *worker {
	select {
	case w := <-idleWorkers:
		return w
	default:
		return new(worker)
	}
}

// release returns w to the free list, with no reference to a plan or to the caller's memory.
func (w *worker) release() {
	w.job, w.own.program, w.own.operands, w.pass = nil, nil, operands{}, nil
	w.copyArgs, w.multiplyArgs, w.finishArgs = asm.Copy{}, asm.Multiply{}, asm.Finish{}
	w.mover.Release()
	select {
	case idleWorkers <- w:
	default:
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
			w.startStaging()
			w.startSumming()
		}
		first := item % j.parts * j.partSize
		w.compute(first, min(first+j.partSize, j.outputs))
	}
}

// locate moves the worker to a tile.
func (w *worker) locate(index int) {
	s := &w.passes[sort.Search(len(w.passes), func(i int) bool { return w.passes[i].firstTile > index })-1]
	index -= s.firstTile
	across, down := ceilDiv(s.x.count, s.x.tile), ceilDiv(s.y.count, s.y.tile)
	y, x := index/across%down*s.y.tile, index%across*s.x.tile
	w.tile = tile{s, index / across / down, y, x, min(s.y.tile, s.y.count-y), min(s.x.tile, s.x.count-x)}
}

// compute writes a range of the tile's output channels.
func (w *worker) compute(first, end int) {
	chunk, lanes := w.chunk(), w.filterLanes()
	index := first / lanes
	for c := first; c < end; c += chunk {
		src, chunkEnd := w.staged, min(c+chunk, end)
		if w.form == asm.Lanewise {
			src = w.stageLanewise(c)
		}
		for lane := 0; c+lane < chunkEnd; lane, index = lane+lanes, index+1 {
			if w.matrix.data == nil {
				w.sum(&w.pass.filters[index], src, lane)
			} else {
				w.sumMatrix(first, c+lane, lane)
			}
		}
		for lane := 0; c+lane < chunkEnd; lane += asm.Block {
			w.finish(c+lane, lane)
		}
	}
}
