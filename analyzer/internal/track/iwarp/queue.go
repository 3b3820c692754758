package iwarp

// slotBudget is the room that the queues of all streams have taken.
type slotBudget int

// freeSlots is the room that a queue gets whatever the others have taken.
const freeSlots = 4

// queue is a ring that grows within a limit of its own and a shared budget.
type queue[T any] struct {
	items       []T // its length is a power of two
	first, size int
}

// at returns the ith oldest item.
func (q *queue[T]) at(i int) *T { return &q.items[(q.first+i)&(len(q.items)-1)] }

func (q *queue[T]) pop() { q.first, q.size = (q.first+1)&(len(q.items)-1), q.size-1 }

// push returns the place for a new item, or nil if there is no room.
func (q *queue[T]) push(limit int, budget *slotBudget) *T {
	if q.size == len(q.items) && !q.grow(limit, budget) {
		return nil
	}
	q.size++
	return q.at(q.size - 1)
}

func (q *queue[T]) grow(limit int, budget *slotBudget) bool {
	more := len(q.items)
	if more >= limit || int(*budget)+more > sharedStreamSlots {
		return false
	}
	*budget += slotBudget(more)
	items := make([]T, max(2*more, freeSlots))
	for i := range q.size {
		items[i] = *q.at(i)
	}
	q.items, q.first = items, 0
	return true
}

func (q *queue[T]) release(budget *slotBudget) {
	*budget -= slotBudget(max(len(q.items)-freeSlots, 0))
	*q = queue[T]{}
}
