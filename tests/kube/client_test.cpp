#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <deque>

#include "kube/api/access.h"
#include "kube/api/events.h"
#include "kube/api/server.h"
#include "kube/api/timestamps.h"
#include "os/files.h"
#include "store/scratch.h"

namespace gangway::kube {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class Kubeconfig : public testing::Test {
 protected:
  std::string write(const std::string& name, std::string_view text) {
    const std::string path = scratch_.path() + '/' + name;
    EXPECT_TRUE(os::replace_file(path, text, 0600));
    return path;
  }

  Result<Access> read(std::string_view cluster, std::string_view user) {
    return read_kubeconfig({write("config", fmt::format(R"(current-context: c
contexts: [{{name: c, context: {{cluster: k, user: u}}}}]
clusters: [{{name: k, cluster: {{{}}}}}]
users: [{{name: u, user: {{{}}}}}]
)",
                                                        cluster, user))});
  }

 private:
  Scratch scratch_;
};

TEST_F(Kubeconfig, FilesAreBesideItAndDataIsBase64) {
  write("token", "secret\r\n");
  write("ca.crt", "authority");
  const Access access = read("server: 'https://[fd00::1]:6443/k8s/c1/', certificate-authority: ca.crt",
                             "tokenFile: token, client-certificate-data: Y2VydA==, client-key-data: a2V5")
                            .value();
  EXPECT_EQ(access.endpoint.text(), "[fd00::1]:6443");
  EXPECT_EQ(access.prefix, "/k8s/c1");
  EXPECT_EQ(access.authorities, "authority");
  EXPECT_EQ(access.token, "secret");
  EXPECT_EQ(access.certificate, "cert");
  EXPECT_EQ(access.key, "key");
  EXPECT_FALSE(access.trusts_anyone);
}

TEST_F(Kubeconfig, TheFirstFileToGiveANameWins) {
  const std::string first =
      write("first", R"({"current-context": "", "users": [{"name": "u", "user": {"token": "1"}}]})");
  const std::string second =
      write("second",
            "\xEF\xBB\xBF"
            "current-context: c\r\ncontexts:\r\n- name: c\r\n  context: {cluster: k, user: u}\r\n"
            "users:\r\n- name: u\r\n  user: {token: '2'}\r\n"
            "clusters:\r\n- name: k\r\n  cluster: {server: api.example, tls-server-name: other}\r\n");
  const Access access = read_kubeconfig({first + ".missing", write("empty", ""), first, second}).value();
  EXPECT_EQ(access.token, "1");
  EXPECT_EQ(access.endpoint.text(), "api.example:443");
  EXPECT_EQ(access.server_name, "other");
}

TEST_F(Kubeconfig, WhatCannotBeUsedIsNamedWithItsLine) {
  const auto refusal = [this](std::string_view cluster, std::string_view user) {
    const Result<Access> access = read(cluster, user);
    return access ? "it was taken" : access.error().text();
  };
  EXPECT_THAT(refusal("server: a", "exec: {command: login}"), HasSubstr("config:4: a user with 'exec'"));
  EXPECT_THAT(refusal("server: a", "token: \"a\\nb\""), HasSubstr("config:4: the token has a blank"));
  EXPECT_THAT(refusal("server: a", "client-key-data: a2V5"), HasSubstr("only one of"));
  EXPECT_THAT(refusal("server: 'ftp://a'", ""), HasSubstr("config:3: 'ftp://a' is not a server's address"));
  EXPECT_THAT(refusal("server: a, certificate-authority-data: '#'", ""), HasSubstr("is not base64"));
  EXPECT_THAT(refusal("server: a, certificate-authority: lost.crt", ""), HasSubstr("lost.crt"));
  EXPECT_THAT(Route::to(read("server: a, certificate-authority-data: a2V5", "").value()).error().text(),
              HasSubstr("the certificate authority cannot be used"));
}

TEST_F(Kubeconfig, ATokenNeverTravelsInTheClear) {
  for (const std::string scheme : {"http", "https"}) {
    const Access access = read("server: '" + scheme + "://a'", "token: secret").value();
    const std::string text = Server{access, Route::to(access).value()}.wire_text({.target = "/api"});
    EXPECT_EQ(text.find("secret") != std::string::npos, scheme == "https");
  }
}

TEST(Paths, NamesStayOneSegment) {
  EXPECT_EQ(collection_path(kPod, "v1", "a/b?c\r\n"), "/api/v1/namespaces/a%2Fb%3Fc%0D%0A/pods");
  EXPECT_EQ(collection_path(kVolcanoJob, "v1alpha1", ""), "/apis/batch.volcano.sh/v1alpha1/jobs");
}

TEST(Timestamps, AreInUtc) {
  EXPECT_EQ(timestamp_text(Instant{86'401'500ms}), "1970-01-02T00:00:01Z");
  EXPECT_EQ(parse_timestamp("1970-01-02T00:00:01Z"), Instant{86'401s});
  EXPECT_FALSE(parse_timestamp(""));
}

class Announcing : public testing::Test, public Client {
 protected:
  void send(Call call, Urgency /*urgency*/, std::function<void(const Reply&)> done) override {
    calls.push_back(std::move(call));
    unanswered_.push_back(std::move(done));
  }
  Result<> renew(Access /*access*/) override { return {}; }
  [[nodiscard]] std::string trouble() const override { return {}; }
  [[nodiscard]] bool has_kind(const Kind& /*kind*/) const override { return true; }
  void announce(Notice notice) override { events_.announce(std::move(notice), now); }
  void watch(const Kind& /*kind*/, WatchHandlers /*handlers*/, WatchScope /*scope*/) override {}
  [[nodiscard]] std::string api_version(const Kind& /*kind*/) const override { return "v1"; }

  std::size_t answer_all() {
    for (; !unanswered_.empty(); unanswered_.pop_front()) unanswered_.front()({201});
    return calls.size();
  }

  Instant now{1000h};
  std::vector<Call> calls;

 private:
  std::deque<std::function<void(const Reply&)>> unanswered_;
  Events events_{*this};
};

TEST_F(Announcing, ARepeatIsSkippedUntilTheServerHasForgottenIt) {
  const ObjectRef node{&kNode, "", "n", "1"};
  for (const char* message : {"a", "a", "b", "a"}) announce({node, "Why", message});
  EXPECT_EQ(answer_all(), 3);
  EXPECT_EQ(calls[0].object.name_space, "default");
  EXPECT_NE(calls[0].body["metadata"]["name"], calls[2].body["metadata"]["name"]);
  now += 1h;
  announce({node, "Why", "a"});
  EXPECT_EQ(answer_all(), 4);
}

TEST_F(Announcing, AFloodLosesItsOldest) {
  const auto about = [](int index) { return Notice{{&kPod, "a", std::to_string(index)}, "Why", "full"}; };
  for (int index = 0; index < 6000; ++index) announce(about(index));
  announce({{&kNode, "", "n"}, "Why", "passes the pods"});
  const std::size_t sent = answer_all();
  EXPECT_EQ(calls[3].body["message"].text(), "passes the pods");
  EXPECT_LT(sent, 5100);
  EXPECT_EQ(calls.back().body["involvedObject"]["name"].text(), "5999");
  announce(about(100));
  EXPECT_EQ(answer_all(), sent + 1);
}

}  // namespace
}  // namespace gangway::kube
