// Command release builds duckherd and packs it: an archive, an npm package and an .mcpb bundle for each
// platform, and once the npm launcher and the MCP registry's server.json. It publishes nothing.
//
// It needs only Go and the C and C++ compilers, so that it runs alike on every system. .ci/release runs it.
package main

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
)

// release is one run's settings.
type release struct {
	stamp
	// source is the checkout, and out the folder to write in.
	source, out string
	// level is how hard to compress.
	level int
}

func main() {
	log.SetFlags(0)
	if command().Execute() != nil {
		os.Exit(1)
	}
}

func command() *cobra.Command {
	cmd := &cobra.Command{
		Use:          "release [DIR]",
		Short:        "Build duckherd's packages into a folder (default .dist)",
		Args:         cobra.MaximumNArgs(1),
		SilenceUsage: true,
	}
	names := cmd.Flags().StringSlice("platform", nil,
		"build only these `platforms`, such as linux-x64,win32-x64 (default: all that this machine can)")
	version := cmd.Flags().String("version", "", "the `version`, such as 1.2.0 (default: from git)")
	fast := cmd.Flags().Bool("fast", false, "compress less")
	source := cmd.Flags().String("source", ".", "the `folder` of the checkout")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		chosen, err := choosePlatforms(*names)
		if err != nil {
			return err
		}
		r := release{source: *source, level: 7}
		if *fast {
			r.level = flate.BestSpeed
		}
		if r.stamp, err = stampOf(r.source, *version); err != nil {
			return err
		}
		if r.out, err = filepath.Abs(cmp.Or(append(args, ".dist")...)); err != nil {
			return err
		}
		return r.write(chosen)
	}
	return cmd
}

// write builds the platforms one after another, and packs each while the next builds.
func (r release) write(chosen []platform) error {
	if err := os.MkdirAll(r.out, 0o777); err != nil {
		return err
	}
	var packing errgroup.Group
	packing.SetLimit(max(runtime.NumCPU(), 3))
	for _, p := range chosen {
		archives, err := r.prepare(p)
		if err != nil {
			return errors.Join(fmt.Errorf("%s: %w", p.Name(), err), packing.Wait())
		}
		for _, a := range archives {
			packing.Go(func() error { return r.pack(a) })
		}
	}
	if err := packing.Wait(); err != nil {
		return err
	}
	if err := r.pack(r.launcher()); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(r.out, "server.json"), render("server.json", r), 0o666); err != nil {
		return err
	}
	return r.writeSums()
}

// writeSums writes SHA256SUMS for the files of this version, and prints their paths.
func (r release) writeSums() error {
	names := []string{r.launcherFile(), "server.json"}
	for _, p := range r.packed() {
		names = append(names, r.archiveFile(p), r.npmFile(p), r.bundleFile(p))
	}
	var sums strings.Builder
	for _, name := range names {
		path := filepath.Join(r.out, name)
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(content), name)
		fmt.Println(path)
	}
	return os.WriteFile(filepath.Join(r.out, "SHA256SUMS"), []byte(sums.String()), 0o666)
}
