package units

import "github.com/desilt/desilt/internal/base/failure"

// LeastMemory is the smallest memory budget that a command takes.
const LeastMemory = 16 * MB

// CheckMemory rejects a memory budget that is too small, as one without a unit usually is. Zero is no request.
func CheckMemory(size int64) error {
	if size != 0 && size < LeastMemory {
		return failure.Usagef("%s of memory is under the least, %s; write it with a unit, like 512MB",
			FormatSize(size), FormatSize(LeastMemory))
	}
	return nil
}

// CheckFileSize rejects a size of data files that is out of range, calling it by the given name. Zero is no request.
func CheckFileSize(name string, size int64) error {
	if size != 0 && (size < KB || size > TB) {
		return failure.Usagef("%s %s is not between 1 KB and 1 TB; write it with a unit, like 256MB",
			name, FormatSize(size))
	}
	return nil
}
