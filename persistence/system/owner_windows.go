package system

import "os"

// CopyOwner does nothing: a new file gets the access rules of its folder.
func CopyOwner(*os.File, os.FileInfo) {}
