// Package arith has the integer arithmetic that the standard library lacks.
package arith

// FloorDiv divides by a positive number, and rounds down where Go rounds towards zero.
func FloorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

// Sum adds up numbers.
func Sum(numbers []int64) int64 {
	var total int64
	for _, number := range numbers {
		total += number
	}
	return total
}
