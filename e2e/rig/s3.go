package rig

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// S3 is a SeaweedFS server with one empty bucket.
type S3 struct {
	*minio.Client
	Bucket string
	// Env has the AWS_ variables, as NAME=VALUE, that lead Sluice to it.
	Env []string
}

const (
	s3Key, s3Secret, s3Region = "sluice", "not-a-secret", "us-east-1"

	s3Identities = `{"identities": [{"name": "sluice", "actions": ["Admin", "Read", "Write", "List"],
		"credentials": [{"accessKey": "` + s3Key + `", "secretKey": "` + s3Secret + `"}]}]}`
)

// StartS3 starts weed, which make test-all installs, with every port on loopback.
func StartS3(t testing.TB) *S3 {
	t.Helper()
	program, err := exec.LookPath("weed")
	if err != nil {
		t.Fatalf("set up SeaweedFS, as make test-all does: %v", err)
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "s3.json"), []byte(s3Identities), 0o600); err != nil {
		t.Fatal(err)
	}
	args := strings.Fields(`server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.peers=none
		-master.volumeSizeLimitMB=256 -volume.max=32 -volume.minFreeSpace=0 -filer.localSocket=filer.sock
		-s3 -s3.config=s3.json -s3.localSocket=s3.sock -s3.port.iceberg=0`)
	var address string
	for _, server := range []string{"master", "volume", "filer", "s3"} {
		for _, flag := range []string{"port.grpc", "port"} {
			address = Address(t)
			_, port, _ := net.SplitHostPort(address)
			args = append(args, fmt.Sprintf("-%s.%s=%s", server, flag, port))
		}
	}
	Start(t, Command{Path: program, Args: args, Dir: dir, Env: []string{"HOME=" + dir}})

	s := &S3{Bucket: "cold", Env: []string{
		"AWS_ENDPOINT_URL_S3=http://" + address, "AWS_REGION=" + s3Region,
		"AWS_ACCESS_KEY_ID=" + s3Key, "AWS_SECRET_ACCESS_KEY=" + s3Secret, "AWS_SESSION_TOKEN=",
	}}
	if s.Client, err = minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(s3Key, s3Secret, ""), Region: s3Region, MaxRetries: 1}); err != nil {
		t.Fatal(err)
	}
	Until(t, func() error { return s.MakeBucket(t.Context(), s.Bucket, minio.MakeBucketOptions{}) })
	Until(t, func() error { // the volume server joins last
		_, err := s.PutObject(t.Context(), s.Bucket, "ready", strings.NewReader("?"), 1, minio.PutObjectOptions{})
		return err
	})
	Until(t, func() error { return s.RemoveObject(t.Context(), s.Bucket, "ready", minio.RemoveObjectOptions{}) })
	return s
}

// Setenv gives this process the server's Env until the test ends.
func (s *S3) Setenv(t testing.TB) {
	for _, pair := range s.Env {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

// Keys lists the bucket's files.
func (s *S3) Keys(t testing.TB) (keys []string) {
	t.Helper()
	for file := range s.ListObjectsIter(t.Context(), s.Bucket, minio.ListObjectsOptions{Recursive: true}) {
		if file.Err != nil {
			t.Fatal(file.Err)
		}
		keys = append(keys, file.Key)
	}
	return keys
}

// DuckDB returns the lines that a query prints, with | between values. It reads local files only.
func DuckDB(t testing.TB, query string) []string {
	t.Helper()
	output, err := exec.Command("duckdb", "-no-init", "-list", "-noheader", "-c",
		"set autoinstall_known_extensions = false; "+query).CombinedOutput()
	if err != nil {
		t.Fatalf("duckdb, which make test-all installs: %s: %v\n%s", query, err, output)
	}
	return strings.Split(strings.TrimSuffix(string(output), "\n"), "\n")
}
