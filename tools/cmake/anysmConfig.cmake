# Gives anysm::anysm, anysm::anysm_static, anysm::tool and anysm_embed().
include("${CMAKE_CURRENT_LIST_DIR}/anysmTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Embed.cmake")
