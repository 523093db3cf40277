package pipeline

import (
	"flag"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write docs/pipeline.schema.json again")

const (
	schemaFile    = "../../docs/pipeline.schema.json"
	referenceFile = "../../docs/pipeline.md"
)

func contentOf(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestSchemaIsCurrent(t *testing.T) {
	if *update {
		write(t, schemaFile, string(Schema()))
	}
	if contentOf(t, schemaFile) != string(Schema()) {
		t.Error("docs/pipeline.schema.json is stale; run: go test ./internal/pipeline -update")
	}
}

// vocabulary returns the keys and fixed values of a form, at any depth.
func vocabulary(f *form) []string {
	if f == nil {
		return nil
	}
	words := slices.Concat(f.keyNames(), f.choices, vocabulary(f.entry), vocabulary(f.item))
	for _, k := range f.keys {
		words = append(words, vocabulary(k.form)...)
	}
	for _, option := range f.options {
		words = append(words, vocabulary(option)...)
	}
	return words
}

func TestReferenceMentionsEveryKey(t *testing.T) {
	prose := regexp.MustCompile("(?s)```.*?```").ReplaceAllString(contentOf(t, referenceFile), "")
	code := strings.Join(regexp.MustCompile("`[^`]+`").FindAllString(prose, -1), " ")
	mentioned := regexp.MustCompile(`\w+`).FindAllString(code, -1)
	words := vocabulary(fileForm)
	for _, word := range slices.Compact(slices.Sorted(slices.Values(words))) {
		if !slices.Contains(mentioned, word) {
			t.Errorf("docs/pipeline.md does not mention `%s`", word)
		}
	}
	for name := range columnTypes {
		if !strings.Contains(code, "`"+name) {
			t.Errorf("docs/pipeline.md does not mention the type %s", name)
		}
	}
}

func TestReferenceExamplesLoad(t *testing.T) {
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(contentOf(t, referenceFile), -1)
	if len(examples) == 0 {
		t.Fatal("docs/pipeline.md has no examples")
	}
	inFolder(t)
	t.Setenv("SHOP_TOKEN", "hush")
	t.Setenv("SHOP_PASSWORD", "hush")
	t.Setenv("STORE_ID", "7")
	write(t, "shop.yaml", examples[0][1])
	for _, example := range examples {
		content := example[1]
		if !strings.Contains(content, "\nurl:") && !strings.HasPrefix(content, "extends:") {
			content = "extends: shop.yaml\n" + content
		}
		checkResolved(t, load(t, content))
	}
}
