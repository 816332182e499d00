package causes

// remedyName is the fixed word for a remedy. It is no plain string, so that every name stands in this file:
// tests/diagnosis/test_remedies.py reads it, and fails for a remedy that no real engine has run.
type remedyName struct{ word string }

var (
	adaptiveRemedy          = remedyName{"adaptive"}
	autoCompactionRemedy    = remedyName{"auto-compaction"}
	availableNowRemedy      = remedyName{"available-now"}
	batchInsertsRemedy      = remedyName{"batch-inserts"}
	batchMergesRemedy       = remedyName{"batch-merges"}
	betweenMergesRemedy     = remedyName{"between-merges"}
	checkpointRemedy        = remedyName{"checkpoint-interval"}
	clusterByRemedy         = remedyName{"cluster-by"}
	coalesceRemedy          = remedyName{"coalesce"}
	coarserRemedy           = remedyName{"coarser-partitions"}
	compactRemedy           = remedyName{"compact"}
	fileSizeRemedy          = remedyName{"file-size"}
	ingestRemedy            = remedyName{"ingest"}
	maxRecordsRemedy        = remedyName{"max-records"}
	optimizedWriteRemedy    = remedyName{"optimized-write"}
	parallelismRemedy       = remedyName{"parallelism"}
	partitionByRemedy       = remedyName{"partition-by"}
	rebalanceRemedy         = remedyName{"rebalance"}
	repartitionRemedy       = remedyName{"repartition"}
	saltRemedy              = remedyName{"salt"}
	shufflePartitionsRemedy = remedyName{"shuffle-partitions"}
	triggerRemedy           = remedyName{"trigger"}
	upkeepRemedy            = remedyName{"upkeep"}
)
