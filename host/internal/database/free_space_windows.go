package database

import "golang.org/x/sys/windows"

// readFreeBytes returns the space that this user can allocate in directory, if its file system reports it.
func readFreeBytes(directory string) (freeBytes uint64, isKnown bool) {
	path, err := windows.UTF16PtrFromString(directory)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(path, &freeBytes, nil, nil)
	}
	return freeBytes, err == nil
}
