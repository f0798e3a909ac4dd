#include "kube/webhook/mutation.h"

#include <gtest/gtest.h>

#include "kube/workloads/documents.h"

namespace gangway::kube {
namespace {

Json parsed(std::string_view text) { return Json::parse(text).value(); }

// A request by a person to create an object that has a queue's label, with `more` merged into it.
Json request(std::string_view group, std::string_view kind, std::string_view more = "{}") {
  Json made = parsed(R"({"uid": "r1", "operation": "CREATE", "userInfo": {"username": "a", "groups": ["lab"]},
                         "object": {"metadata": {"labels": {"kueue.x-k8s.io/queue-name": "q"}}, "spec": {}}})");
  made.set({"kind"}, Json::object({{"group", group}, {"kind", kind}}));
  return merged(made.view(), parsed(more).view());
}

std::string change(const Json& request, bool routes = false) {
  const Mutation mutation{{"gangway", "yunikorn"}, routes};
  return merge_patch(request["object"], mutation.wanted(request.view()).view()).serialize();
}

TEST(Mutation, SuspendsOnlyNewQueuedWorkloads) {
  EXPECT_EQ(change(request("batch", "Job")), R"({"spec":{"suspend":true}})");
  EXPECT_EQ(change(request("kubeflow.org", "TFJob")), R"({"spec":{"runPolicy":{"suspend":true}}})");
  EXPECT_EQ(change(request("batch.volcano.sh", "Job")), "{}");
  EXPECT_EQ(change(request("batch", "Job", R"({"operation": "UPDATE"})")), "{}");
  EXPECT_EQ(change(request("batch", "Job", R"({"object": {"metadata": null}})")), "{}");
}

TEST(Mutation, GatesQueuedPodsOfOtherSchedulersOnce) {
  EXPECT_EQ(change(request("", "Pod", R"({"object": {"spec": {"schedulingGates": [{"name": "own"}]}}})")),
            R"({"spec":{"schedulingGates":[{"name":"own"},{"name":"gangway/placement"}]}})");
  for (const char* left_alone :
       {R"({"object": {"spec": {"schedulingGates": [{"name": "gangway/placement"}]}}})",
        R"({"object": {"spec": {"nodeName": "n1"}}})",
        R"({"object": {"spec": {"schedulerName": "gangway"}}})", R"({"object": {"metadata": null}})",
        R"({"operation": "UPDATE"})", R"({"subResource": "binding"})"})
    EXPECT_EQ(change(request("", "Pod", left_alone)), "{}") << left_alone;
}

TEST(Mutation, LeavesADaemonSetsPodsToTheirScheduler) {
  EXPECT_EQ(
      change(request("", "Pod", R"({"object": {"metadata": {"ownerReferences": [{"kind": "DaemonSet"}]}}})"),
             true),
      "{}");
}

TEST(Mutation, RoutesPodsThatDoNotNameGangwayAlready) {
  EXPECT_EQ(change(request("", "Pod", R"({"object": {"metadata": null}})"), true),
            R"({"spec":{"schedulerName":"gangway"}})");
  EXPECT_EQ(change(request("", "Pod",
                           R"({"object": {"spec": {"schedulingGates": [{"name": "gangway/placement"}]}}})"),
                   true),
            R"({"spec":{"schedulingGates":null,"schedulerName":"gangway"}})");
  EXPECT_EQ(change(request("", "Pod", R"({"userInfo": {"username": "system:kube-controller-manager"},
                                          "object": {"spec": {"schedulerName": "yunikorn"}}})"),
                   true),
            "{}");
}

TEST(Mutation, HandsADeploymentsQueueToItsPods) {
  EXPECT_EQ(change(request("apps", "Deployment")),
            R"({"spec":{"template":{"metadata":{"labels":{"kueue.x-k8s.io/queue-name":"q"}}}}})");
}

TEST(Mutation, APersonCannotClaimToBeAnother) {
  Json forged = request("", "Pod", R"({"object": {"spec": {"schedulerName": "yunikorn"},
    "metadata": {"annotations": {"yunikorn.apache.org/user.info": "{\"user\": \"root\"}"}}}})");
  const std::string_view honest =
      R"({"metadata":{"annotations":{"yunikorn.apache.org/user.info":"{\"user\":\"a\",\"groups\":[\"lab\"]}"}}})";
  EXPECT_EQ(change(forged), honest);
  forged.set({"operation"}, "UPDATE");
  forged.set({"oldObject"}, Json::object());
  EXPECT_EQ(change(forged), honest);
  forged.set({"oldObject"}, forged["object"]);
  EXPECT_EQ(change(forged), "{}");
}

TEST(Mutation, AnswersWithAJsonPatch) {
  const Mutation mutation{{"gangway"}};
  const auto answer = [&](const Json& asked) {
    return mutation.mutate(Json::object({{"request", asked}}).view()).value()["response"].serialize();
  };
  // [{"op":"add","path":"/spec/suspend","value":true}]
  EXPECT_EQ(answer(request("batch", "Job")),
            R"({"uid":"r1","allowed":true,"patchType":"JSONPatch",)"
            R"("patch":"W3sib3AiOiJhZGQiLCJwYXRoIjoiL3NwZWMvc3VzcGVuZCIsInZhbHVlIjp0cnVlfV0="})");
  EXPECT_EQ(answer(request("", "Pod", R"({"object": null})")), R"({"uid":"r1","allowed":true})");
  EXPECT_FALSE(mutation.mutate(parsed("[]").view()));
}

}  // namespace
}  // namespace gangway::kube
