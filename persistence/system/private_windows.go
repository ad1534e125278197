package system

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

var thisUser = sync.OnceValue(func() *windows.SID {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		panic(err) // a process can always read its own token
	}
	return user.User.Sid
})

// forThisUser returns permissions that let in this user alone, take nothing from the folder above, and
// pass to all that is made below.
func forThisUser() *windows.SecurityAttributes {
	descriptor, err := windows.SecurityDescriptorFromString(fmt.Sprintf("O:%[1]sD:P(A;OICI;FA;;;%[1]s)", thisUser()))
	if err != nil {
		panic(err) // the text is ours
	}
	attributes := &windows.SecurityAttributes{SecurityDescriptor: descriptor}
	attributes.Length = uint32(unsafe.Sizeof(*attributes))
	return attributes
}

// ownPermissions returns the permissions of an open file or folder, unless it belongs to another user. What
// an elevated process makes belongs to the administrators, who can take any file anyway.
func ownPermissions(file *os.File) (descriptor *windows.SECURITY_DESCRIPTOR, err error) {
	err = control(file, func(fd uintptr) error {
		descriptor, err = windows.GetSecurityInfo(windows.Handle(fd), windows.SE_FILE_OBJECT,
			windows.OWNER_SECURITY_INFORMATION|windows.DACL_SECURITY_INFORMATION)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot tell whose %s is: %w", file.Name(), err)
	}
	owner, _, _ := descriptor.Owner()
	if owner == nil || (!owner.Equals(thisUser()) && !owner.IsWellKnown(windows.WinBuiltinAdministratorsSid)) {
		return nil, fmt.Errorf("%s belongs to another user, or is on a disk that keeps no permissions", file.Name())
	}
	return descriptor, nil
}

// MakePrivateFolder gives a new folder its permissions from the start. It sets those of an old one only if
// they differ, since Windows then goes through every file below.
func MakePrivateFolder(path string) error {
	name, err := windows.UTF16PtrFromString(path)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return err
	}
	private := forThisUser()
	if err := windows.CreateDirectory(name, private); err == nil {
		return nil
	} else if info, statErr := os.Stat(path); statErr != nil || !info.IsDir() {
		return &os.PathError{Op: "mkdir", Path: path, Err: err}
	}
	var present *windows.SECURITY_DESCRIPTOR
	for _, flags := range []uint32{NoFollow, 0} { // a link, and what it leads to
		folder, err := openAny(path, windows.READ_CONTROL, flags)
		if err != nil {
			return err
		}
		present, err = ownPermissions(folder)
		_ = folder.Close()
		if err != nil {
			return err
		}
	}
	if admitsOnlyThisUser(present) {
		return nil
	}
	entries, _, _ := private.SecurityDescriptor.DACL()
	return windows.SetNamedSecurityInfo(path, windows.SE_FILE_OBJECT,
		windows.DACL_SECURITY_INFORMATION|windows.PROTECTED_DACL_SECURITY_INFORMATION, nil, nil, entries, nil)
}

func admitsOnlyThisUser(descriptor *windows.SECURITY_DESCRIPTOR) bool {
	const inherited = windows.OBJECT_INHERIT_ACE | windows.CONTAINER_INHERIT_ACE
	var entry *windows.ACCESS_ALLOWED_ACE
	entries, _, _ := descriptor.DACL()
	return entries != nil && entries.AceCount == 1 && windows.GetAce(entries, 0, &entry) == nil &&
		entry.Header.AceType == windows.ACCESS_ALLOWED_ACE_TYPE && entry.Header.AceFlags == inherited &&
		(*windows.SID)(unsafe.Pointer(&entry.SidStart)).Equals(thisUser())
}
