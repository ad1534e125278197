package system

import (
	"encoding/binary"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestNothingPassesWithoutTheSocketsSecrets(t *testing.T) {
	path := socketPath(t)
	listening, err := Listen(path)
	must(t, err)
	defer listening.Close()
	l := listening.(*listener)

	stranger, err := net.Dial("tcp", l.tcp.Addr().String())
	must(t, err)
	defer stranger.Close()
	must(t, binary.Write(stranger, binary.LittleEndian, greeting{}))
	server, err := l.Accept()
	must(t, err)
	_, peerErr := server.Peer()
	_, writeErr := io.WriteString(server, "rows")
	must(t, server.Close())
	if got, _ := io.ReadAll(stranger); peerErr == nil || writeErr == nil || len(got) > 0 {
		t.Errorf("a client without the secret got %q: %v, %v", got, peerErr, writeErr)
	}

	client, err := Dial(path)
	must(t, err)
	defer client.Close()
	impostor, err := l.tcp.Accept()
	must(t, err)
	defer impostor.Close()
	_, err = io.CopyN(impostor, impostor, int64(binary.Size(greeting{}))) // it has only what the client sent
	must(t, err)
	if _, err := io.WriteString(client, "settings"); err == nil {
		t.Error("a client speaks to a listener without the secret")
	}
}

func TestOnlyPlainNamesPass(t *testing.T) {
	for _, name := range []string{
		`a.csv`, `..\Data/a b.csv`, `C:\a\.\b`, `c:/a/`, `\\server\share\a`, `**\*.csv`, `console.csv`, `.env`, ``,
	} {
		if err := CheckName(name); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, name := range []string{
		`\\?\C:\a`, `//?/C:/a`, `\\.\C:\a`, `\??\C:\a`, `\\.\pipe\a`, `\a`, `/a`, `C:a`, `a.csv:more`, `a::$DATA`,
		`a.`, `a \b`, `a\.. \b`, `a\...`, `NUL`, `a\con`, `COM1`, `CONIN$`,
	} {
		if CheckName(name) == nil {
			t.Errorf("%s passes", name)
		}
	}
}

func TestEverySpellingOfAFileHasOneRealPath(t *testing.T) {
	dir, err := EvalLinks(t.TempDir())
	must(t, err)
	folder := filepath.Join(dir, "Sales, Q1")
	must(t, os.Mkdir(folder, 0o700))
	file := filepath.Join(folder, "A.csv")
	must(t, os.WriteFile(file, nil, 0o600))
	alias, err := Alias(folder, filepath.Join(dir, "link"))
	if err != nil || strings.Contains(alias, ",") {
		t.Fatalf("the alias is %s, %v", alias, err)
	}
	for _, spelling := range []string{strings.ToLower(file), filepath.ToSlash(file), `\\?\` + file, alias + `\a.CSV`} {
		if real, err := EvalLinks(spelling); real != file {
			t.Errorf("%s is %s, %v", spelling, real, err)
		}
	}
}
