#include "support/servers.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <stdexcept>

#include "base/error.hpp"
#include "base/os/http.hpp"
#include "base/os/system.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "cache/s3.hpp"
#include "support/paths.hpp"

namespace anysm::test {
namespace {

std::string installed_program(const char* name) {
  for (const auto& folder : base::split(base::env("PATH").value_or("") + ":/usr/sbin", ":")) {
    if (base::is_file(base::join_path(folder, name))) return base::join_path(folder, name);
  }
  return "";
}

std::string weed_program() { return base::parent_path(toolkit_root(12)) + "/seaweedfs/bin/weed"; }

std::unique_ptr<Child> start_logged(const std::string& folder, std::vector<std::string> arguments) {
  // SeaweedFS would take settings from the home folder, and keys from these variables.
  const Environment environment{{"HOME", folder},
                                {"TMPDIR", folder},
                                {"AWS_ACCESS_KEY_ID", ""},
                                {"AWS_SECRET_ACCESS_KEY", ""},
                                {"AWS_EC2_METADATA_DISABLED", "true"}};
  const Program program{std::move(arguments), environment, folder, folder + "/log",
                        folder + "/log"};
  return std::make_unique<Child>([&] { return execute(program); });
}

// Zero if there is no answer.
long status_of_request(base::HttpRequest request) {
  request.timeout = std::chrono::seconds(20);
  request.max_response_size = 1 << 20;
  base::HttpClient client;
  base::HttpTransfers transfers(client);
  transfers.start(0, std::move(request));
  while (true) {
    const auto finished = transfers.run(std::chrono::seconds(1));
    if (!finished.empty()) return finished[0].response.status;
  }
}

void await_server(Child& server, const std::string& folder, const std::function<bool()>& ready) {
  if (eventually([&] { return !server.running() || ready(); }) && server.running()) return;
  throw std::runtime_error("the server did not start:\n" + base::read_file(folder + "/log"));
}

constexpr const char* kNginxStart = R"(
daemon off; master_process off; pid nginx.pid; error_log stderr;
events { worker_connections 900; }
http {
  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
  uwsgi_temp_path temp; scgi_temp_path temp;
  log_format short '$request_method $status';
  access_log requests.log short;
  log_not_found off;
  limit_req_zone $server_port zone=sluggish:64k rate=3r/s;
  server {
    ssl_certificate certificate.pem; ssl_certificate_key key.pem;
    client_max_body_size 8m; create_full_put_path on;
    location = /ready { access_log off; return 204; }
    location /open/ { alias store/; dav_methods PUT; }
    location /readable/ { alias store/; }
    location /password/ {
      alias store/; dav_methods PUT;
      limit_except GET { auth_basic builders; auth_basic_user_file passwords; }
    }
    location /broken/ { return 500; }
    location /moved/ { rewrite ^/moved/(.*) /open/$1 redirect; }
    location /garbage/ { return 200 '<html>Please sign in</html>'; }
    location /trickle/ { alias store/; limit_rate 100; }
    location /sluggish/ { alias store/; limit_req zone=sluggish burst=100; }
)";

constexpr const char* kS3Identities = R"({"identities": [
  {"name": "writer", "actions": ["Admin", "Read", "Write", "List"],
   "credentials": [{"accessKey": "writer", "secretKey": "secret/of+the:writer"}]},
  {"name": "reader", "actions": ["Read", "List"],
   "credentials": [{"accessKey": "reader", "secretKey": "secret-of-the-reader"}]}]})";

}  // namespace

LoopbackPort::LoopbackPort(bool silent) : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  // With this, a server can listen on the port while it is held, and nobody else is given it.
  const int on = 1;
  setsockopt(socket_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* general = reinterpret_cast<sockaddr*>(&address);
  if (bind(socket_, general, size) != 0 || getsockname(socket_, general, &size) != 0 ||
      (silent && listen(socket_, 16) != 0)) {
    throw std::runtime_error("no free port on the loopback address");
  }
  number_ = ntohs(address.sin_port);
}

LoopbackPort::~LoopbackPort() { close(socket_); }

std::string LoopbackPort::url(const char* scheme) const {
  return base::format("{}://127.0.0.1:{}", scheme, number_);
}

std::string Nginx::missing() {
  const bool installed =
      !installed_program("nginx").empty() && !installed_program("openssl").empty();
  return installed ? "" : "needs nginx and openssl, which tools/test.sh installs";
}

Nginx::Nginx() {
  const std::string& folder = folder_.path();
  start_logged(folder,
               {installed_program("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt",
                "ec_paramgen_curve:prime256v1", "-nodes", "-subj", "/CN=anysm tests", "-addext",
                "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", certificate()})
      ->wait();
  base::make_folders(store());
  base::write_file(folder + "/passwords", "builder:{PLAIN}hush\n");
  base::write_file(
      folder + "/nginx.conf",
      base::format(
          "{}location /private/ {{ alias store/; dav_methods PUT; if ($http_authorization != "
          "'Bearer {}') {{ return 401; }} }}listen 127.0.0.1:{};listen 127.0.0.1:{} ssl; }} }}",
          kNginxStart, kToken, http_.number(), https_.number()));
  server_ = start_logged(folder, {installed_program("nginx"), "-p", folder, "-c", "nginx.conf"});
  await_server(*server_, folder, [&] { return status_of_request({http("/ready")}) == 204; });
}

std::vector<std::string> Nginx::requests() const {
  status_of_request({http("/ready")});  // it has one thread, so what came before is now in the log
  return base::split(base::read_file(folder_.path() + "/requests.log"), "\n");
}

MoodyStore::MoodyStore() {
  const std::string& folder = folder_.path();
  server_ = start_logged(folder,
                         {installed_program("python3"), source_path("tests/support/test_store.py"),
                          std::to_string(port_.number())});
  await_server(*server_, folder, [&] { return status_of_request({url("/ready")}) == 204; });
}

std::vector<std::string> MoodyStore::requests() const {
  return base::split(base::read_file(folder_.path() + "/requests.log"), "\n");
}

std::string S3Server::missing() {
  return base::is_file(weed_program()) ? "" : "needs SeaweedFS, which tools/test.sh installs";
}

S3Server::S3Server() {
  const std::string& folder = folder_.path();
  base::write_file(folder + "/identities.json", kS3Identities);
  std::vector<std::string> arguments = base::split(
      "server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.peers=none "
      "-master.volumeSizeLimitMB=64 -volume.max=16 -volume.minFreeSpace=0 -s3 -s3.port.iceberg=0 "
      "-s3.config=identities.json -s3.localSocket=s3.sock -filer.localSocket=filer.sock",
      " ");
  arguments.insert(arguments.begin(), weed_program());
  arguments.push_back(base::format("-s3.port={}", s3_.number()));
  const LoopbackPort* port = inner_;
  for (const char* name : {"s3.port.grpc", "master.port", "master.port.grpc", "volume.port",
                           "volume.port.grpc", "filer.port", "filer.port.grpc"}) {
    arguments.push_back(base::format("-{}={}", name, (port++)->number()));
  }
  server_ = start_logged(folder, arguments);
  const cache::RemoteOptions keys = writer();
  const auto put = [&](const char* path, std::string_view body) {
    base::HttpRequest request{s3_.url() + path, body, {"Content-Type: application/octet-stream"}};
    cache::sign_for_s3(request, keys, std::time(nullptr));
    return status_of_request(request);
  };
  await_server(*server_, folder, [&] { return put("/kernels", "") == 200; });
  await_server(*server_, folder, [&] { return put("/kernels/ready", "yes") == 200; });
}

// SeaweedFS puts a socket for each of its parts in /tmp, and has no setting for the place.
S3Server::~S3Server() {
  server_.reset();
  for (const char* part : {"master", "volume", "filer", "s3"}) {
    for (const LoopbackPort& port : inner_) {
      unlink(base::format("/tmp/seaweedfs-{}-grpc-{}.sock", part, port.number()).c_str());
    }
  }
}

cache::RemoteOptions S3Server::writer() const {
  return {.url = "s3://kernels/team/v1",
          .write = true,
          .timeout = std::chrono::seconds(30),
          .s3_endpoint = s3_.url(),
          .s3_access_key = "writer",
          .s3_secret_key = "secret/of+the:writer"};
}

cache::RemoteOptions S3Server::reader() const {
  cache::RemoteOptions options = writer();
  options.write = false;
  options.s3_access_key = "reader";
  options.s3_secret_key = "secret-of-the-reader";
  return options;
}

}  // namespace anysm::test
