package files

import (
	"os"
	"testing"
)

func TestAFileThatIsOpenForWritingIsNoSnapshot(t *testing.T) {
	f := newFolder(t, snapshots)
	f.facts.Sweeps = true
	writer, err := os.Create(f.path("a.csv"))
	f.must(err)
	_, err = writer.WriteString("id,units\n1,10\n2,2")
	f.must(err)
	f.run().gives(`{"id":"1","units":"10"}`).says("a.csv is still open").sweeps(false)
	f.must(writer.Close())
	f.run().gives(`{"id":"1","units":"10"}`, `{"id":"2","units":"2"}`).sweeps(true)
}

func TestANameNeedNotBeUTF8(t *testing.T) {
	f := newFolder(t, `files: "*.csv", settle: 0`)
	f.write("\xb2\xb9.csv", "id\n1\n")
	f.write("\xbb\xf5.csv", "id\n2\n")
	f.run().gives(`{"id":"1"}`, `{"id":"2"}`)
	f.run().gives()
}
