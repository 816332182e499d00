package table

// jobParameters are where writers record what their users call a job, the most telling first.
var jobParameters = []string{"userMetadata", "jobName", "job-name", "notebookPath", "app-name"}

// Job returns the name of the job, notebook or application that made the commit, if it is recorded.
func (c *Commit) Job() string {
	for _, name := range jobParameters {
		if value := c.Parameters[name]; value != "" {
			return value
		}
	}
	return ""
}
