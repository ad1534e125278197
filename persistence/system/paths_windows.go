package system

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf16"

	"golang.org/x/sys/windows"
)

// These are as on Unix.
const (
	Separators   = `\/`
	HomeVariable = "USERPROFILE"
	FileURLRoot  = ""
	CleansPaths  = true
)

// UserTemp is a folder among this user's temporary files.
func UserTemp() string { return filepath.Join(os.TempDir(), "duckherd-"+thisUser().String()) }

// Absolute resolves ".." by the text alone, as Windows does. A final separator stays.
func Absolute(dir, name string) string {
	path := name
	switch volume := filepath.VolumeName(name); {
	case filepath.IsAbs(name):
	case volume != "" && strings.EqualFold(volume, filepath.VolumeName(dir)): // C:file
		path = dir + `\` + name[len(volume):]
	case volume != "":
		path = volume + `\` + name[len(volume):]
	case name != "" && os.IsPathSeparator(name[0]):
		path = filepath.VolumeName(dir) + name
	default:
		path = dir + `\` + name
	}
	clean := filepath.Clean(path)
	if os.IsPathSeparator(path[len(path)-1]) && !strings.HasSuffix(clean, `\`) {
		clean += `\`
	}
	return clean
}

// CheckName refuses each spelling by which Windows opens something else than the name seems to say.
func CheckName(name string) error {
	name = filepath.FromSlash(name)
	volume := filepath.VolumeName(name)
	switch {
	case strings.HasPrefix(name, `\\?`), strings.HasPrefix(name, `\\.`), strings.HasPrefix(name, `\??`):
		return errors.New(`a name that starts with \\?\ or \\.\ can be a device. Write it as C:\folder\file`)
	case !filepath.IsAbs(name) && (volume != "" || strings.HasPrefix(name, `\`)):
		return errors.New(`it depends on a current drive. Write it in full, as C:\folder\file, or as folder\file`)
	}
	for part := range strings.SplitSeq(name[len(volume):], `\`) {
		switch {
		case part == "" || part == "." || part == "..":
		case strings.Contains(part, ":"):
			return errors.New("a colon names a hidden stream of a file on Windows")
		case strings.HasSuffix(part, ".") || strings.HasSuffix(part, " "):
			return errors.New("it has a name that ends in a dot or a space, which Windows drops")
		case !filepath.IsLocal(part):
			return fmt.Errorf("%s is the name of a device on Windows", part)
		}
	}
	return nil
}

// Comparable ignores letter case, and the kind of slash.
func Comparable(path string) string { return strings.ToUpper(filepath.FromSlash(path)) }

// OwnFolder is usually C:\Windows.
func OwnFolder() string {
	folder, _ := windows.GetSystemWindowsDirectory() // without it none is special
	return folder
}

// EvalLinks resolves junctions, mapped drives, short names and letter case too.
func EvalLinks(path string) (string, error) {
	file, err := openAny(path, 0, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	final, err := textOf(func(buffer *uint16, size uint32) (uint32, error) {
		return windows.GetFinalPathNameByHandle(windows.Handle(file.Fd()), buffer, size, 0)
	})
	if share, ok := strings.CutPrefix(final, `\\?\UNC\`); ok {
		path = `\\` + share
	} else if err == nil {
		path = strings.TrimPrefix(final, `\\?\`)
	}
	if path == filepath.VolumeName(path) {
		path += `\`
	}
	// Not every file system can give a final path, or spells it as stored. This asks for each name in turn.
	if stored, storedErr := filepath.EvalSymlinks(path); storedErr == nil || err != nil {
		return stored, storedErr
	}
	return path, nil
}

// textOf calls a function that fills a buffer with a path, or else returns the size that it needs.
func textOf(fill func(buffer *uint16, size uint32) (uint32, error)) (string, error) {
	for size := uint32(windows.MAX_PATH); ; {
		buffer := make([]uint16, size)
		n, err := fill(&buffer[0], size)
		if err != nil || n < size {
			return windows.UTF16ToString(buffer), err
		}
		size = n + 1
	}
}

// IsLink is true of a junction too, which Go calls irregular.
func IsLink(mode os.FileMode) bool { return mode&(os.ModeSymlink|os.ModeIrregular) != 0 }

// StoredName gives the long name for a short one, in its own letter case. Windows takes <, > and " for wildcards too.
func StoredName(folder, name string) string {
	path, err := windows.UTF16PtrFromString(filepath.Join(folder, name))
	if err != nil || strings.ContainsAny(name, `*?<>"`) {
		return name
	}
	var found windows.Win32finddata
	search, err := windows.FindFirstFile(path, &found)
	if errors.Is(err, windows.ERROR_ACCESS_DENIED) && strings.Contains(name, "~") {
		return ""
	} else if err != nil {
		return name
	}
	_ = windows.FindClose(search)
	return windows.UTF16ToString(found.FileName[:])
}

// Alias makes a junction, since a symbolic link needs a privilege. A junction cannot lead to a network
// drive, where the folder's short name serves if it has one.
func Alias(folder, link string) (string, error) {
	err := makeJunction(folder, link)
	if err == nil {
		return link, nil
	}
	long, _ := windows.UTF16PtrFromString(folder)
	short, _ := textOf(func(buffer *uint16, size uint32) (uint32, error) {
		return windows.GetShortPathName(long, buffer, size)
	})
	if short == "" || filepath.Base(short) == filepath.Base(folder) {
		return "", err
	}
	return short, nil
}

// makeJunction gives the junction its name last, as two calls may ask for it at once.
func makeJunction(folder, link string) error {
	if _, err := os.Lstat(link); err == nil {
		return nil
	} else if strings.HasPrefix(folder, `\\`) {
		return errors.New("no junction can lead to a network drive")
	}
	draft, err := os.MkdirTemp(filepath.Dir(link), "draft")
	if err != nil {
		return err
	}
	defer os.Remove(draft)
	file, err := openAny(draft, windows.GENERIC_WRITE, NoFollow)
	if err != nil {
		return err
	}
	// This is a REPARSE_DATA_BUFFER with the target, and an empty name to show. Each ends in a zero.
	target := utf16.Encode([]rune(`\??\` + folder))
	size := uint16(2 * len(target))
	data := binary.LittleEndian.AppendUint32(nil, windows.IO_REPARSE_TAG_MOUNT_POINT)
	data, _ = binary.Append(data, binary.LittleEndian, []uint16{8 + size + 4, 0, 0, size, size + 2, 0})
	data, _ = binary.Append(data, binary.LittleEndian, append(target, 0, 0))
	err = windows.DeviceIoControl(windows.Handle(file.Fd()), windows.FSCTL_SET_REPARSE_POINT,
		&data[0], uint32(len(data)), nil, 0, new(uint32), nil)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	err = os.Rename(draft, link)
	if _, missing := os.Lstat(link); missing != nil {
		return err
	}
	return nil
}

// WriteAddress writes a plain file, since a symbolic link needs a privilege.
func WriteAddress(at, path string) error {
	if err := os.WriteFile(at+".new", []byte(path), 0o600); err != nil {
		return err
	}
	return Rename(at+".new", at)
}

// ReadAddress returns what [WriteAddress] has left.
func ReadAddress(at string) (string, error) {
	path, err := ReadFile(at)
	return string(path), err
}
