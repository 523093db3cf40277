package object

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

const (
	// partSize is how much of an upload is in memory. S3 takes 10,000 parts, so a file may have 156 GiB.
	partSize = 16 << 20
	// abortTime is how long an interrupted upload has to remove its parts.
	abortTime = 3 * time.Second
	attempts  = 5
)

func splitS3(address string) (bucket, key string, err error) {
	rest, ok := strings.CutPrefix(address, "s3://")
	if !ok {
		return "", "", errors.New("give a path, or s3://bucket/prefix. For another service that speaks S3, set AWS_ENDPOINT_URL")
	}
	bucket, key, _ = strings.Cut(rest, "/")
	if s3utils.CheckValidBucketName(bucket) != nil {
		return "", "", errors.New("s3:// must be followed by the name of a bucket. Credentials and the endpoint go in AWS_ variables")
	}
	return bucket, key, nil
}

// s3Object is a key in a bucket, and a client that reaches it.
type s3Object struct {
	client      *minio.Client
	bucket, key string
}

// dialS3 is set up by the variables that AWS's own tools read.
func dialS3(address string) (o s3Object, err error) {
	if o.bucket, o.key, err = splitS3(address); err != nil {
		return o, err
	}
	endpoint, err := url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || strings.Trim(endpoint.Path, "/") != "" {
		return o, errors.New("AWS_ENDPOINT_URL must be a scheme and a host, such as https://s3.example.com:9000")
	}
	keys, err := s3Credentials()
	if err != nil {
		return o, err
	}
	o.client, err = minio.New(endpoint.Host, &minio.Options{
		Creds: keys, Secure: endpoint.Scheme == "https", MaxRetries: attempts,
		Region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
	})
	return o, err
}

// s3Credentials takes a role only where the environment names one. It never asks an instance's metadata service.
func s3Credentials() (*credentials.Credentials, error) {
	providers := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	if cmp.Or(os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"), os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"), os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI")) != "" {
		providers = append(providers, &credentials.IAM{})
	}
	keys := credentials.NewChainCredentials(providers)
	if found, err := keys.GetWithContext(nil); err != nil || found.SignerType.IsAnonymous() {
		return nil, errors.New("there are no credentials for S3. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	return keys, nil
}

// errAbandoned stands in for fill's error, since the client takes io.ErrUnexpectedEOF for the end of the file.
var errAbandoned = errors.New("the upload was abandoned")

// putS3 makes a multipart upload, which S3 shows only once it is completed.
func putS3(ctx context.Context, address string, fill func(io.Writer) error) error {
	o, err := dialS3(address)
	if err != nil {
		return err
	}
	reader, writer := io.Pipe()
	upload, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() {
		_ = writer.CloseWithError(errAbandoned)
		time.AfterFunc(abortTime, giveUp)
	})()

	uploaded := make(chan error, 1)
	go func() {
		_, err := o.client.PutObject(upload, o.bucket, o.key, reader, -1, minio.PutObjectOptions{PartSize: partSize})
		_ = reader.CloseWithError(err)
		uploaded <- err
	}()
	if err := cmp.Or(fill(writer), ctx.Err()); err != nil {
		_ = writer.CloseWithError(errAbandoned)
		<-uploaded
		return err
	}
	writer.Close()
	return <-uploaded
}

func openS3(ctx context.Context, address string) (content, int64, error) {
	o, err := dialS3(address)
	if err != nil {
		return nil, 0, err
	}
	file, err := o.client.GetObject(ctx, o.bucket, o.key, minio.GetObjectOptions{})
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		_ = file.Close() // it repeats the error
		return nil, 0, err
	}
	return file, info.Size, nil
}
