package health

import "github.com/desilt/desilt/internal/diagnose/sparkmodel"

// ScanCost is what a full scan of files costs, without listing them. Their sizes must be in ascending order.
func ScanCost(spark *sparkmodel.Settings, sizes []int64) ReadCost {
	scan := spark.Scan(sizes)
	return ReadCost{Tasks: scan.Tasks, Gets: scan.Pieces * getsPerPiece}
}
