#include "pmi/pmix_server.h"

#include <fmt/core.h>
#include <pmix.h>
#include <pmix_server.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <span>

#include "base/text.h"
#include "pmi/loopback.h"

namespace gangway::pmi {
namespace {

namespace ask = wire::pmi;

// libpmix's callbacks carry no context.
struct Server {
  const ask::Plan* plan = nullptr;
  Hub* hub = nullptr;
  // Until libpmix has taken it.
  os::Descriptor listener;
  // It knows the tasks, so they may come in.
  std::atomic<bool> is_ready = false;
  std::atomic<bool> vets_callers = false;
};
Server server;  // NOLINT(*-non-const-global-variables)

class InfoList {
 public:
  InfoList() = default;
  ~InfoList() {
    if (array_.array != nullptr) PMIx_Data_array_destruct(&array_);
    PMIx_Info_list_release(list_);
  }
  InfoList(const InfoList&) = delete;
  InfoList& operator=(const InfoList&) = delete;

  void add(const char* key, const void* value, pmix_data_type_t type) {
    PMIx_Info_list_add(list_, key, value, type);
  }
  void add(const char* key, const std::string& text) { add(key, text.c_str(), PMIX_STRING); }
  void add(const char* key, std::uint32_t number) { add(key, &number, PMIX_UINT32); }
  void add(const char* key, std::uint16_t number) { add(key, &number, PMIX_UINT16); }
  void add_rank(const char* key, pmix_rank_t rank) { add(key, &rank, PMIX_PROC_RANK); }

  // Once, after the last `add`.
  const pmix_data_array_t& seal() {
    PMIx_Info_list_convert(list_, &array_);
    return array_;
  }

 private:
  void* list_ = PMIx_Info_list_start();
  pmix_data_array_t array_{};
};

pmix_proc_t process_of(std::uint32_t rank) {
  pmix_proc_t process{.rank = rank};
  server.plan->name.copy(process.nspace, PMIX_MAX_NSLEN);
  return process;
}

bool is_ours(const pmix_proc_t& process) { return server.plan->name == process.nspace; }

const pmix_info_t* find_info(std::span<const pmix_info_t> infos, std::string_view key) {
  for (const pmix_info_t& info : infos) {
    if (key == info.key) return &info;
  }
  return nullptr;
}

std::vector<std::string> listed(char** keys) {
  std::vector<std::string> list;
  for (; keys != nullptr && *keys != nullptr; ++keys) list.emplace_back(*keys);
  return list;
}

// Empty if any is of another job.
IndexSet ranks_of(std::span<const pmix_proc_t> processes) {
  const std::uint32_t tasks = server.plan->task_count();
  IndexSet ranks;
  for (const pmix_proc_t& process : processes) {
    if (!is_ours(process)) return {};
    if (process.rank < tasks) {
      ranks.insert(process.rank);
    } else {
      ranks = IndexSet::range(0, tasks - 1);
    }
  }
  return ranks;
}

std::string packed(const pmix_value_t& value) {
  pmix_data_buffer_t buffer{};
  pmix_byte_object_t bytes{};
  PMIx_Data_pack(nullptr, &buffer, const_cast<pmix_value_t*>(&value), 1, PMIX_VALUE);
  PMIx_Data_unload(&buffer, &bytes);
  std::string text(bytes.bytes, bytes.size);
  std::free(bytes.bytes);
  return text;
}

pmix_value_t unpacked(std::string bytes) {
  pmix_data_buffer_t buffer{.base_ptr = bytes.data(),
                            .pack_ptr = bytes.data() + bytes.size(),
                            .unpack_ptr = bytes.data(),
                            .bytes_allocated = bytes.size(),
                            .bytes_used = bytes.size()};
  pmix_value_t value{};
  std::int32_t count = 1;
  PMIx_Data_unpack(nullptr, &buffer, &value, &count, PMIX_VALUE);
  return value;
}

pmix_status_t pass_on(ask::Body question, pmix_status_t failure, pmix_op_cbfunc_t done, void* context) {
  server.hub->ask(std::move(question), {}, [=](const ask::Answer& answer, const std::string&) {
    if (done != nullptr) done(answer.ok ? PMIX_SUCCESS : failure, context);
  });
  return PMIX_SUCCESS;
}

pmix_status_t pass_on(ask::Body question, std::string_view payload, pmix_modex_cbfunc_t done, void* context) {
  server.hub->ask(std::move(question), payload, [=](const ask::Answer& answer, std::string bytes) {
    auto* held = new std::string{std::move(bytes)};
    done(
        answer.ok ? PMIX_SUCCESS : PMIX_ERR_NOT_FOUND, held->empty() ? nullptr : held->data(), held->size(),
        context, [](void* used) { delete static_cast<std::string*>(used); }, held);
  });
  return PMIX_SUCCESS;
}

pmix_status_t on_connected(const pmix_proc_t* process, void* /*object*/, pmix_op_cbfunc_t done,
                           void* context) {
  // A libpmix that got its callers some other way would let anyone in.
  if (!server.vets_callers) std::abort();
  return pass_on(ask::Join{process->rank}, PMIX_ERR_PROC_ABORTED, done, context);
}

pmix_status_t on_finalized(const pmix_proc_t* process, void* /*object*/, pmix_op_cbfunc_t done,
                           void* context) {
  return pass_on(ask::Leave{process->rank}, PMIX_ERROR, done, context);
}

pmix_status_t on_abort(const pmix_proc_t* process, void* /*object*/, int status, const char* text,
                       pmix_proc_t* /*victims*/, std::size_t /*count*/, pmix_op_cbfunc_t done,
                       void* context) {
  return pass_on(ask::Abort{process->rank, status, text != nullptr ? text : ""}, PMIX_ERROR, done, context);
}

pmix_status_t on_fence(const pmix_proc_t* processes, std::size_t count, const pmix_info_t* /*infos*/,
                       std::size_t /*info_count*/, char* bytes, std::size_t size, pmix_modex_cbfunc_t done,
                       void* context) {
  IndexSet ranks = ranks_of({processes, count});
  if (ranks.empty()) return PMIX_ERR_NOT_SUPPORTED;
  return pass_on(ask::Gather{std::move(ranks)}, {bytes, size}, done, context);
}

// For connecting and disconnecting too, which within one job is only a barrier.
pmix_status_t on_meeting(const pmix_proc_t* processes, std::size_t count, const pmix_info_t* /*infos*/,
                         std::size_t /*info_count*/, pmix_op_cbfunc_t done, void* context) {
  IndexSet ranks = ranks_of({processes, count});
  if (ranks.empty()) return PMIX_ERR_NOT_SUPPORTED;
  return pass_on(ask::Gather{std::move(ranks)}, PMIX_ERROR, done, context);
}

pmix_status_t on_fetch(const pmix_proc_t* process, const pmix_info_t* /*infos*/, std::size_t /*info_count*/,
                       pmix_modex_cbfunc_t done, void* context) {
  if (!is_ours(*process)) return PMIX_ERR_NOT_FOUND;
  return pass_on(ask::Fetch{process->rank}, {}, done, context);
}

pmix_status_t on_publish(const pmix_proc_t* process, const pmix_info_t* first, std::size_t count,
                         pmix_op_cbfunc_t done, void* context) {
  const std::span infos{first, count};
  const pmix_info_t* persistence = find_info(infos, PMIX_PERSISTENCE);
  ask::Publish publish;
  for (const pmix_info_t& info : infos) {
    if (std::string_view{info.key}.starts_with("pmix.")) continue;
    publish.names.push_back({.key = info.key,
                             .value = packed(info.value),
                             .publisher = process->rank,
                             .is_read_once = persistence != nullptr &&
                                             persistence->value.data.persist == PMIX_PERSIST_FIRST_READ});
  }
  return pass_on(std::move(publish), PMIX_ERR_DUPLICATE_KEY, done, context);
}

pmix_status_t on_lookup(const pmix_proc_t* /*process*/, char** keys, const pmix_info_t* infos,
                        std::size_t count, pmix_lookup_cbfunc_t done, void* context) {
  const pmix_info_t* wait = find_info({infos, count}, PMIX_WAIT);
  const bool waits = wait != nullptr && (wait->value.type != PMIX_BOOL || wait->value.data.flag);
  server.hub->ask(ask::Lookup{listed(keys), waits}, {}, [=](const ask::Answer& answer, const std::string&) {
    std::vector<pmix_pdata_t> found;
    for (const ask::Name& name : answer.names) {
      found.push_back({.proc = process_of(name.publisher), .value = unpacked(name.value)});
      name.key.copy(found.back().key, PMIX_MAX_KEYLEN);
    }
    done(found.empty() ? PMIX_ERR_NOT_FOUND : PMIX_SUCCESS, found.data(), found.size(), context);
    for (pmix_pdata_t& each : found) PMIx_Value_destruct(&each.value);
  });
  return PMIX_SUCCESS;
}

pmix_status_t on_unpublish(const pmix_proc_t* process, char** keys, const pmix_info_t* /*infos*/,
                           std::size_t /*count*/, pmix_op_cbfunc_t done, void* context) {
  return pass_on(ask::Unpublish{listed(keys), process->rank}, PMIX_ERR_NOT_FOUND, done, context);
}

// With this in place, libpmix itself removes the files that a client asks to have cleaned up.
pmix_status_t on_job_control(const pmix_proc_t* /*process*/, const pmix_proc_t* /*targets*/,
                             std::size_t /*count*/, const pmix_info_t* /*infos*/, std::size_t /*info_count*/,
                             pmix_info_cbfunc_t /*done*/, void* /*context*/) {
  return PMIX_ERR_NOT_SUPPORTED;
}

Result<> checked(std::string_view what, pmix_status_t status) {
  if (status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED) return {};
  return fail(Fault::System, fmt::format("libpmix cannot {}: {}", what, PMIx_Error_string(status)));
}

Result<> start_library() {
  // A libpmix that is newer than its headers copies a longer table.
  static struct {
    pmix_server_module_t known;
    std::array<void*, 32> later;
  } callbacks{.known = {.client_connected = on_connected,
                        .client_finalized = on_finalized,
                        .abort = on_abort,
                        .fence_nb = on_fence,
                        .direct_modex = on_fetch,
                        .publish = on_publish,
                        .lookup = on_lookup,
                        .unpublish = on_unpublish,
                        .connect = on_meeting,
                        .disconnect = on_meeting,
                        .job_control = on_job_control}};
  InfoList settings;
  settings.add(PMIX_SERVER_NSPACE, ask::kPmixServerName);
  settings.add_rank(PMIX_SERVER_RANK, 0);
  settings.add(PMIX_HOSTNAME, server.plan->nodes[server.plan->slot]);
  const pmix_data_array_t& array = settings.seal();
  return checked("start",
                 PMIx_server_init(&callbacks.known, static_cast<pmix_info_t*>(array.array), array.size));
}

std::string with_commas(const IndexSet& ranks) {
  std::string text;
  ranks.for_each([&](std::uint32_t rank) { text += (text.empty() ? "" : ",") + std::to_string(rank); });
  return text;
}

// From these two libpmix works out where every rank is.
void add_maps(InfoList& facts) {
  std::vector<std::string> ranks;
  ranks.reserve(server.plan->ranks.size());
  for (const IndexSet& on_node : server.plan->ranks) ranks.push_back(with_commas(on_node));
  char* map = nullptr;
  if (PMIx_generate_regex(join(server.plan->nodes, ",").c_str(), &map) == PMIX_SUCCESS)
    facts.add(PMIX_NODE_MAP, map, PMIX_REGEX);
  std::free(std::exchange(map, nullptr));
  if (PMIx_generate_ppn(join(ranks, ";").c_str(), &map) == PMIX_SUCCESS)
    facts.add(PMIX_PROC_MAP, map, PMIX_REGEX);
  std::free(map);
}

Result<> register_job() {
  const ask::Plan& plan = *server.plan;
  const IndexSet& here = plan.ranks[plan.slot];
  InfoList facts;
  facts.add(PMIX_JOBID, plan.name);
  for (const char* key : {PMIX_UNIV_SIZE, PMIX_JOB_SIZE, PMIX_MAX_PROCS}) facts.add(key, plan.task_count());
  facts.add(PMIX_JOB_NUM_APPS, 1U);
  facts.add(PMIX_APPNUM, 0U);
  facts.add(PMIX_NODEID, plan.slot);
  for (const char* key : {PMIX_LOCAL_SIZE, PMIX_NODE_SIZE})
    facts.add(key, static_cast<std::uint32_t>(here.size()));
  facts.add(PMIX_LOCAL_PEERS, with_commas(here));
  facts.add_rank(PMIX_LOCALLDR, here.front());
  add_maps(facts);
  const pmix_data_array_t& array = facts.seal();
  return checked("take the job", PMIx_server_register_nspace(
                                     process_of(0).nspace, static_cast<int>(here.size()),
                                     static_cast<pmix_info_t*>(array.array), array.size, nullptr, nullptr));
}

Result<> register_tasks() {
  const bool seem_root = server.plan->tasks_seem_root;
  for (const std::uint32_t rank : server.plan->ranks[server.plan->slot].to_vector()) {
    const pmix_proc_t process = process_of(rank);
    const pmix_status_t status = PMIx_server_register_client(
        &process, seem_root ? 0 : ::geteuid(), seem_root ? 0 : ::getegid(), nullptr, nullptr, nullptr);
    if (auto registered = checked("take a task", status); !registered) return registered;
  }
  return {};
}

}  // namespace

Result<> start_pmix_server(const wire::pmi::Plan& plan, Hub& hub, os::Descriptor listener) {
  server.plan = &plan;
  server.hub = &hub;
  server.listener = std::move(listener);
  return start_library().and_then(register_job).and_then(register_tasks).and_then([]() -> Result<> {
    if (server.listener)
      return fail(Fault::System, "this libpmix does not listen in the way that is expected");
    server.is_ready = true;
    return {};
  });
}

void answer_pmix_fetch(std::uint64_t id, std::uint32_t rank) {
  const pmix_proc_t process = process_of(rank);
  const auto answer = [](pmix_status_t status, char* bytes, std::size_t size, void* context) {
    const std::unique_ptr<std::uint64_t> asked{static_cast<std::uint64_t*>(context)};
    server.hub->answer(*asked, status == PMIX_SUCCESS, {bytes, size});
  };
  auto* context = new std::uint64_t{id};
  if (const pmix_status_t status = PMIx_server_dmodex_request(&process, answer, context);
      status != PMIX_SUCCESS)
    answer(status, nullptr, 0, context);
}

// libpmix opens a port of its own choice, and believes whoever calls there about who they are. It has no
// setting for either, so these two stand in for the C library's: it listens where the tasks are waiting
// already, and hears only their user.

extern "C" int listen(int socket, int backlog) noexcept {
  if (const os::Descriptor ours = std::move(server.listener)) return ::dup2(ours.get(), socket) < 0 ? -1 : 0;
  return static_cast<int>(::syscall(SYS_listen, socket, backlog));
}

extern "C" int accept(int listener, sockaddr* address, socklen_t* size) {
  if (!server.is_ready) {
    // Waiting for it here could hold up the very thread that is to take the job.
    ::usleep(1000);
    errno = EAGAIN;
    return -1;
  }
  server.vets_callers = true;
  os::Descriptor socket = accept_own(listener);
  if (socket && address != nullptr) ::getpeername(socket.get(), address, size);
  return socket.release();
}

}  // namespace gangway::pmi
