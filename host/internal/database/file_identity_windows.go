package database

import (
	"fmt"
	"os"

	"golang.org/x/sys/windows"
)

// readFileIdentity returns the NTFS file index of the file at path.
func readFileIdentity(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var information windows.ByHandleFileInformation
	err = windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &information)
	return fmt.Sprintf("index %d.%d", information.FileIndexHigh, information.FileIndexLow), err
}
