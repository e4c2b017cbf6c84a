// A store that is busy, broken for a while, or not a store at all.
#include <thread>

#include "remote/remote_fixture.hpp"
#include "support/scoped_env.hpp"

namespace anysm::cache {
namespace {

using std::chrono::milliseconds;
using test::numbered_entry;
using test::numbered_key;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Moody : public test::RemoteFixture {
 protected:
  Moody() { options.remote.write = true; }

  Cache node_of(const std::string& mood) {
    options.remote.url = store.url(mood);
    return new_node();
  }
  Cache node_of_bucket(const std::string& bucket, const std::string& region) {
    options.remote.url = "s3://" + bucket;
    options.remote.s3_endpoint = store.url();
    options.remote.s3_region = region;
    options.remote.s3_access_key = "id";
    options.remote.s3_secret_key = "secret";
    return new_node();
  }
  static std::vector<Key> first_keys(int count) {
    std::vector<Key> keys;
    keys.reserve(count);
    for (int number = 0; number < count; ++number) keys.push_back(numbered_key(number));
    return keys;
  }

  test::MoodyStore store;
};

TEST_F(Moody, AllKeysOfALookUpAreUnderWayTogetherAndTheFirstThatIsThereWins) {
  EXPECT_FALSE(node_of("/together-10").get(first_keys(10)));
  node_of("/plain").upload(numbered_entry(7));
  node_of("/plain").upload(numbered_entry(4));
  EXPECT_EQ(node_of("/together-10").get(first_keys(10)).value().key_index, 4U);
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Moody, ABusyStoreAndABrokenConnectionAreTriedAgain) {
  EXPECT_TRUE(node_of("/busy-2").upload(numbered_entry(0)));
  EXPECT_TRUE(node_of("/busy-1").get(numbered_key(0)));
  EXPECT_THAT(store.requests(), ElementsAre("PUT 503", "PUT 503", "PUT 200", "GET 503", "GET 200"));
  EXPECT_TRUE(node_of("/dropping").get(numbered_key(0)));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Moody, AStoreIsLeftAloneForAsLongAsItAsks) {
  options.remote.timeout = milliseconds(100);
  Cache node = node_of("/later-120");
  EXPECT_FALSE(node.get(numbered_key(0)));
  std::this_thread::sleep_for(milliseconds(700));  // which is longer than the usual pause
  EXPECT_FALSE(node.get(numbered_key(1)));
  EXPECT_THAT(store.requests(), ElementsAre("GET 429"));
}

TEST_F(Moody, ATokenForThisMachineGoesToNoProxy) {
  const test::LoopbackPort refusing;
  const test::ScopedEnv proxy("http_proxy", refusing.url());
  const test::ScopedEnv no_exceptions("no_proxy", "none.invalid");
  options.remote.token = "secret";
  EXPECT_TRUE(node_of("/plain").upload(numbered_entry(0)));
  options.remote.plain_token = true;
  EXPECT_FALSE(node_of("/plain").upload(numbered_entry(1)));
}

TEST_F(Moody, AStoreThatStaysBusyIsGivenUpAndTriedAgainLater) {
  node_of("/plain").upload(numbered_entry(0));
  options.remote.timeout = milliseconds(100);
  Cache node = node_of("/busy-40");
  EXPECT_FALSE(has(node, 0));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("going on without")));
  EXPECT_TRUE(test::eventually([&] { return has(node, 0); }));
  EXPECT_EQ(warnings.size(), 1U);
}

TEST_F(Moody, WarmingKeepsTryingLongAfterTheLimit) {
  options.remote.timeout = milliseconds(1000);
  Cache node = node_of("/busy-10");  // the delays add up to 2.6 s on average, and 5.3 s at most
  EXPECT_TRUE(node.put(numbered_key(0), numbered_entry(0), Effort::thorough).remote);
}

TEST_F(Moody, ASignInPageIsGivenUpAfterOneLookUp) {
  Cache node = node_of("/sign-in");
  EXPECT_FALSE(node.get(first_keys(5)));
  EXPECT_FALSE(node.get(first_keys(5)));
  EXPECT_EQ(store.requests().size(), 5U);
  EXPECT_THAT(warnings.back(), AllOf(HasSubstr("going on without"), HasSubstr("sign-in page")));
}

TEST_F(Moody, AThoroughWriteCountsOnlyIfItCanBeReadBack) {
  for (const char* mood : {"/sign-in", "/forgetful"}) {
    EXPECT_FALSE(node_of(mood).put(numbered_key(0), numbered_entry(0), Effort::thorough).remote);
  }
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("does not give the entry back")));
}

TEST_F(Moody, AnOversizedAnswerIsRefusedFromItsHeader) {
  EXPECT_FALSE(node_of("/huge").get(numbered_key(0)));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("too large")));
}

// Also run with an old libcurl: see CMakeLists.txt.
TEST_F(Moody, EveryHeaderThatS3DemandsIsSigned) {
  options.remote.s3_session_token = "token/+=";
  EXPECT_TRUE(node_of_bucket("bucket/team", "eu-north-1").upload(numbered_entry(0)));
  EXPECT_TRUE(node_of_bucket("bucket/team", "eu-north-1").get(numbered_key(0)));
  EXPECT_THAT(warnings, IsEmpty());
  options.remote.s3_secret_key = "another";
  EXPECT_FALSE(new_node().get(numbered_key(0)));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("check the ANYSM_S3_ keys")));
}

TEST_F(Moody, AWrongRegionIsNamed) {
  EXPECT_FALSE(node_of_bucket("bucket", "us-east-1").get(numbered_key(0)));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("ANYSM_S3_REGION=eu-north-1")));
}

TEST_F(Moody, AMissingBucketIsNoPlainMiss) {
  EXPECT_FALSE(node_of_bucket("no-bucket", "us-east-1").get(numbered_key(0)));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("does not exist")));
}

}  // namespace
}  // namespace anysm::cache
