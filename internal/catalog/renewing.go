package catalog

import "time"

// RenewalTime returns when to renew credentials: halfway to their expiry. It is zero if that is.
func RenewalTime(expiry time.Time) time.Time {
	if expiry.IsZero() {
		return expiry
	}
	return time.Now().Add(max(time.Second, time.Until(expiry)/2))
}
