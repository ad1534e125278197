package op

import "strconv"

// Backup copies the database to one file.
type Backup struct {
	// Draft is the file to write, in a folder of its own that the caller removes.
	Draft string `json:"draft"`
	// Path is where the caller will put the copy.
	Path string `json:"path"`
}

func (b Backup) String() string { return "-- backup to " + strconv.Quote(b.Path) }
func (Backup) needs() Feature   { return Backups }
