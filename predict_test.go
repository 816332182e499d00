package desilt_test

import (
	"context"
	"fmt"
	"time"

	"github.com/desilt/desilt"
)

func ExamplePredict() {
	result, err := desilt.Predict(context.Background(), desilt.PredictOptions{
		Tasks: 200, Partitions: 30, PartitionBy: []string{"day"}, Every: 24 * time.Hour,
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Arithmetic())
	fmt.Println(result.Remedies[0].Code, "#", result.Remedies[0].Outcome())
	// Output:
	// 200 tasks x 30 partitions = 6,000 files a write, x 1 write a day = 6,000 files a day
	// df = df.repartition("day") # 30 files a write, 30 files a day
}
