package test

import (
	"strings"
	"testing"
)

func TestScratchLastsAsLongAsATaskThatWroteToItOrIsSaidToHaveGone(t *testing.T) {
	w := newWorld(t)
	flags := append([]string{"--idle-exit", "10ms"}, sharedFile...)
	c := w.mcp(flags...)
	c.rows("CREATE TABLE herd_scratch.by_a_call AS SELECT 1")
	w.mustRun("stop")
	c.refuses("FROM herd_scratch.by_a_call", "does not exist")

	id := c.startTask("CREATE TABLE herd_scratch.overnight AS SELECT 2")
	equal(t, c.awaitTask(id).Status, "completed")
	result := func() string { return string(c.object(c.Tool("get_task", object{"task_id": id}))) }
	for range 2 {
		daemon := w.daemon().PID
		c.process.Kill()
		eventually(t, "the idle daemon exits", func() bool { return !alive(daemon) })
		c = w.mcp(flags...)
		c.expect("FROM herd_scratch.overnight", "[[2]]")
		equal(t, strings.Contains(result(), "has gone"), false)
	}

	w.kill(w.daemon().PID)
	c.result("tools/list", nil)
	c.refuses("FROM herd_scratch.overnight", "does not exist")
	contains(t, result(), `"warning":"What it wrote to herd_scratch has gone`, "herd_scratch.overnight")
	contains(t, w.mustRun("tasks", id), "has gone")
}
