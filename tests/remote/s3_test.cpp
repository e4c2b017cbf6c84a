#include "remote/remote_fixture.hpp"

namespace anysm::cache {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using S3 = test::RemoteFixture;

// One test, because the server takes seconds to start.
TEST_F(S3, SignedRequestsReadAndWriteAsTheKeysAllow) {
  if (const std::string why = test::S3Server::missing(); !why.empty()) GTEST_SKIP() << why;
  const test::S3Server server;
  options.remote = server.writer();
  Cache writer = new_node();
  EXPECT_FALSE(has(writer, 0));
  EXPECT_TRUE(put(writer, 0).remote);
  EXPECT_TRUE(put(writer, 9, 3 << 20).remote);
  options.remote = server.reader();
  options.remote.write = true;
  Cache reader = new_node();
  EXPECT_TRUE(has(reader, 9, 3 << 20));
  EXPECT_THAT(warnings, ElementsAre());

  EXPECT_FALSE(put(reader, 1).remote);
  EXPECT_TRUE(has(reader, 0));
  EXPECT_THAT(std::exchange(warnings, {}), ElementsAre(HasSubstr("refuses a write")));

  options.remote.url = "s3://kernels/another";
  EXPECT_FALSE(new_node().get(test::numbered_key(0)));

  options.remote = server.writer();
  options.remote.s3_secret_key = "secret-but-wrong";
  expect_local_build("403");
  EXPECT_THAT(whole_log, testing::Not(HasSubstr("secret")));

  // Keys that other tools would pick up are not ours to use.
  const test::ScopedEnv id("AWS_ACCESS_KEY_ID", server.writer().s3_access_key);
  const test::ScopedEnv secret("AWS_SECRET_ACCESS_KEY", server.writer().s3_secret_key);
  const test::ScopedEnv url("ANYSM_REMOTE", server.writer().url);
  const test::ScopedEnv endpoint("ANYSM_S3_ENDPOINT", server.writer().s3_endpoint);
  const auto hits_with = [&](const std::string& access_key, const std::string& secret_key) {
    const test::ScopedEnv first("ANYSM_S3_ACCESS_KEY", access_key);
    const test::ScopedEnv second("ANYSM_S3_SECRET_KEY", secret_key);
    options.remote = Options::from_environment().remote;
    options.remote.timeout = server.reader().timeout;
    return new_node().get(test::numbered_key(0)).has_value();
  };
  EXPECT_FALSE(hits_with("", ""));
  EXPECT_TRUE(hits_with(server.reader().s3_access_key, server.reader().s3_secret_key));
}

}  // namespace
}  // namespace anysm::cache
