// Package pool reuses byte buffers, because fresh memory costs a page fault every 4 KB.
package pool

import (
	"math/bits"
	"sync"
	"unsafe"
)

// Padding is the spare capacity behind every buffer, for loads that read past the end.
const Padding = 32

const stepsPerDoubling = 8

var classes [64 * stepsPerDoubling]sync.Pool

// class returns the pool for buffers of n bytes, and the size of its buffers, which is at most an eighth more.
func class(n int) (index, size int) {
	n = max(n, 256) - 1
	shift := bits.Len(uint(n)) - 4
	steps := n>>shift + 1
	return shift*stepsPerDoubling + steps, steps << shift
}

// Get returns n bytes with any content.
func Get(n int) []byte {
	index, size := class(n + Padding)
	if p, ok := classes[index].Get().(*byte); ok {
		return unsafe.Slice(p, size)[:n]
	}
	return make([]byte, n, size)
}

// Put takes back a buffer, which nothing may use afterwards.
func Put(b []byte) {
	if index, size := class(cap(b)); size == cap(b) {
		classes[index].Put(unsafe.SliceData(b))
	}
}

// Resize returns n bytes with any content, in b if it has room.
func Resize(b []byte, n int) []byte {
	if n+Padding <= cap(b) {
		return b[:n]
	}
	Put(b)
	return Get(n)
}

// Slice returns n numbers, or structs of numbers, with any content.
func Slice[T any](n int) []T {
	var element T
	size := int(unsafe.Sizeof(element))
	// PutSlice finds the pool by the capacity, so that must be a whole number of elements.
	_, room := class(n*size + Padding)
	for step := 0; room%size != 0 && step < stepsPerDoubling; step++ {
		_, room = class(room + 1)
	}
	b := Get(room - Padding)
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), cap(b)/size)[:n]
}

// PutSlice takes back a slice of numbers, and sets it to nil.
func PutSlice[T any](s *[]T) {
	var element T
	Put(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(*s))), cap(*s)*int(unsafe.Sizeof(element))))
	*s = nil
}

// ResizeSlice is Resize for a slice of numbers.
func ResizeSlice[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	PutSlice(&s)
	return Slice[T](n)
}

// Grow makes room for n more bytes and the padding, and keeps the content.
func Grow(b []byte, n int) []byte {
	if len(b)+n+Padding <= cap(b) {
		return b
	}
	grown := Get(max(len(b)+n, 2*len(b)))[:len(b)]
	copy(grown, b)
	Put(b)
	return grown
}
