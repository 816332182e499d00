package health

import "github.com/desilt/desilt/internal/diagnose/sparkmodel"

const (
	keysPerList = 1000
	// getsPerPiece is one for the footer's length, one for the footer, and at least one for data.
	getsPerPiece = 3
)

// Reads is what a full scan in Spark costs, now and after compaction.
type Reads struct {
	// Cores is the size of cluster that is assumed.
	Cores int64    `json:"cores"`
	Now   ReadCost `json:"now"`
	After ReadCost `json:"after"`
}

// ReadCost counts tasks, and requests to an object store for data files.
type ReadCost struct {
	Tasks int64 `json:"tasks"`
	Lists int64 `json:"lists"`
	Gets  int64 `json:"gets"`
}

// ScanCost is what a full scan of files costs, without listing them. Their sizes must be in ascending order.
func ScanCost(spark *sparkmodel.Settings, sizes []int64) ReadCost {
	scan := spark.Scan(sizes)
	return ReadCost{Tasks: scan.Tasks, Gets: scan.Pieces * getsPerPiece}
}

func (a *assessment) reads(r *Report) Reads {
	reads := Reads{
		Cores: a.Spark.DefaultParallelism,
		Now:   ScanCost(&a.Spark, a.sizes),
		After: ScanCost(&a.Spark, a.after),
	}
	reads.Now.Gets += r.DeleteFiles
	if !a.Listed {
		return reads
	}
	for i := range r.Partitions {
		reads.Now.Lists += sparkmodel.CeilDiv(r.Partitions[i].Files, keysPerList)
		reads.After.Lists += sparkmodel.CeilDiv(r.Partitions[i].Compaction.FilesAfter, keysPerList)
	}
	if len(r.PartitionColumns) > 0 {
		folders := sparkmodel.CeilDiv(r.PartitionCount, keysPerList)
		reads.Now.Lists += folders
		reads.After.Lists += folders
	}
	return reads
}
