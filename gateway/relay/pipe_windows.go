package relay

import "io"

// readerGone reports false: Windows tells of a closed pipe only when it is written to.
func readerGone(io.Writer) bool { return false }
