#include "cache/remote_address.hpp"
#include "remote/remote_fixture.hpp"
#include "support/errors.hpp"

namespace anysm::cache {
namespace {

using NoServer = test::RemoteFixture;

TEST_F(NoServer, Down) {
  const test::LoopbackPort refusing;
  options.remote.url = refusing.url();
  options.remote.write = true;
  expect_local_build("connect");
}

TEST_F(NoServer, Silent) {
  const test::LoopbackPort silent(true);
  options.remote.url = silent.url();
  options.remote.timeout = std::chrono::milliseconds(200);
  options.remote.write = true;
  expect_local_build("in time");
}

TEST_F(NoServer, BadSettingsAreExplained) {
  const test::LoopbackPort refusing;
  const std::vector<std::pair<RemoteOptions, const char*>> cases{
      {{.url = "file://" + scratch.path()}, "https://"},
      {{.url = refusing.url(), .token = "a\r\nX-Other: b"}, "token"},
      {{.url = "s3://bucket"}, "ANYSM_S3_ENDPOINT"},
      {{.url = "s3://bucket/a b?c", .s3_endpoint = refusing.url()}, "s3://bucket/prefix"},
      {{.url = "s3://bucket", .s3_endpoint = refusing.url(), .s3_access_key = "a"}, "SECRET_KEY"}};
  for (const auto& [remote, phrase] : cases) {
    base::Log fresh(ANYSM_LOG_WARNING, [&](auto, const std::string& text) { whole_log = text; });
    options.remote = remote;
    EXPECT_FALSE(Cache(options, fresh).get(test::numbered_key(0)));
    EXPECT_THAT(whole_log, testing::HasSubstr(phrase));
  }
}

// These only make requests, and send none.
TEST(Secrets, GoInClearOnlyToThisMachineOrWhereTheUserAsks) {
  const std::string hex(32, '0');
  for (RemoteOptions remote :
       std::vector<RemoteOptions>{{.url = "http://store.invalid", .token = "t"},
                                  {.url = "http://127.0.0.1.invalid", .token = "t"},
                                  {.url = "http://localhost@store.invalid"},
                                  {.url = "http://store.invalid/a?sig=x"},
                                  {.url = "s3://b",
                                  .s3_endpoint = "http://store.invalid",
                                  .s3_access_key = "a",
                                  .s3_secret_key = "s",
                                  .s3_session_token = "t"}}) {
    EXPECT_TRUE(test::fails_with([&] { request_for(remote, hex); }, ANYSM_ERROR_INVALID_ARGUMENT,
                                 {"in clear"}))
        << remote.url;
    remote.plain_token = true;
    EXPECT_FALSE(request_for(remote, hex).avoids_proxy);
  }
  for (const char* url : {"http://localhost:1", "http://127.0.0.2", "http://me:pass@[::1]:1/a"})
    EXPECT_TRUE(request_for({.url = url, .token = "t"}, hex).avoids_proxy) << url;
  EXPECT_FALSE(request_for({.url = "https://store.invalid", .token = "t"}, hex).avoids_proxy);
  EXPECT_FALSE(request_for({.url = "http://store.invalid"}, hex).avoids_proxy);
}

TEST(PublicUrl, HoldsNoSecret) {
  EXPECT_EQ(public_url("https://store.example/a"), "https://store.example/a");
  EXPECT_EQ(public_url("https://me:p@s/s@store.example/a?sig=x"), "https://store.example/a");
  EXPECT_EQ(public_url("https://me:p?ss@store.example/a"), "https://...");
  EXPECT_EQ(public_url("me:pass@store.example"), "store.example");
}

}  // namespace
}  // namespace anysm::cache
