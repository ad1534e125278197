package duck

/*
#include <stdbool.h>
#include <stdlib.h>

bool herdFindDatabase(void *context, const char *name, void **catalog, void **manager);
void herdScreenDatabase(void *catalog, void *manager);
bool herdDropTableFunction(void *context, const char *name);
bool herdSetDefaultDatabase(void *context, const char *name);
*/
import "C"

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"github.com/duckdb/duckdb-go/v2/mapping"
)

// This file changes the catalog in ways that neither SQL nor the C API has.

// named calls a function of catalog.cpp that takes a name, and returns whether it has worked.
func (c Conn) named(name string, call func(context unsafe.Pointer, name *C.char) C.bool) (ok bool) {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	c.withContext(func(context mapping.ClientContext) { ok = bool(call(context.Ptr, text)) })
	return ok
}

// SetDefaultDatabase chooses the database of every connection that has not
// chosen one with USE. DuckDB picks another when that one is detached.
func (c Conn) SetDefaultDatabase(name string) error {
	set := func(context unsafe.Pointer, name *C.char) C.bool { return C.herdSetDefaultDatabase(context, name) }
	if !c.named(name, set) {
		return fmt.Errorf("the database %s is not attached", name)
	}
	return nil
}

// DropTableFunctions removes some of DuckDB's own from the instance, so that no
// view, macro or query() can call them. No transaction may be open on the connection.
func (c Conn) DropTableFunctions(names []string) error {
	err := c.Exec("BEGIN")
	drop := func(context unsafe.Pointer, name *C.char) C.bool { return C.herdDropTableFunction(context, name) }
	for _, name := range names {
		if !c.named(name, drop) {
			err = errors.Join(err, fmt.Errorf("DuckDB's function %s cannot be removed", name))
		}
	}
	return errors.Join(err, c.Exec("COMMIT"))
}

// Attachment is an attached database. File is empty if it is no local file.
type Attachment struct{ Name, File string }

// attachments has the [Attachment] of each screened catalog and transaction manager.
var attachments sync.Map

// ScreenDatabase has each connection ask its [Screen] before it uses a database.
// The connection must be in a transaction that sees it.
func (c Conn) ScreenDatabase(database Attachment) error {
	var catalog, manager unsafe.Pointer
	if !c.named(database.Name, func(context unsafe.Pointer, name *C.char) C.bool {
		return C.herdFindDatabase(context, name, &catalog, &manager)
	}) {
		return fmt.Errorf("the database %s is not attached", database.Name)
	}
	attachments.Store(catalog, database)
	attachments.Store(manager, database)
	C.herdScreenDatabase(catalog, manager)
	return nil
}

//export herdCheckDatabase
func herdCheckDatabase(files, part unsafe.Pointer) *C.char {
	screen, ok := screenOf[Screen](files)
	if !ok {
		return nil
	}
	database, _ := attachments.Load(part)
	return exception(screen.CheckDatabase(database.(Attachment)))
}
