#include "platform/owners.h"

#include "native.h"
#include "platform/files.h"

#include <aclapi.h>

enum { LONGEST_NAME = 1024, APPLICATIONS_AUTHORITY = 15, INSTALLER_SERVICE = 956008885 };

static const ACCESS_MASK writing = FILE_ADD_FILE | FILE_ADD_SUBDIRECTORY | FILE_DELETE_CHILD |
                                   WRITE_DAC | WRITE_OWNER | GENERIC_WRITE | GENERIC_ALL;

const char *user_name(struct arena *arena) {
  char name[LONGEST_NAME];
  DWORD size = sizeof name;
  return GetUserNameA(name, &size) ? text_copy(arena, name) : NULL;
}

static bool is_this_user(PSID account) {
  union {
    TOKEN_USER token;
    char bytes[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
  } own;
  HANDLE token = NULL;
  DWORD size = 0;
  if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token))
    return false;
  bool is_known = GetTokenInformation(token, TokenUser, &own, sizeof own, &size);
  CloseHandle(token);
  return is_known && EqualSid(account, own.token.User.Sid);
}

static bool is_trusted_installer(PSID account) {
  return *GetSidSubAuthorityCount(account) > 1 &&
         *GetSidSubAuthority(account, 0) == SECURITY_SERVICE_ID_BASE_RID &&
         *GetSidSubAuthority(account, 1) == INSTALLER_SERVICE;
}

static bool is_trusted(PSID account) {
  return is_this_user(account) || IsWellKnownSid(account, WinBuiltinAdministratorsSid) ||
         IsWellKnownSid(account, WinLocalSystemSid) || is_trusted_installer(account);
}

/* A rule for an application only narrows what its user may do. One for the creator of a file lets
   nobody in who cannot create one. */
static bool lets_stranger_write(ACCESS_ALLOWED_ACE *rule) {
  PSID account = &rule->SidStart;
  return rule->Header.AceType == ACCESS_ALLOWED_ACE_TYPE && rule->Mask & writing &&
         !is_trusted(account) && !IsWellKnownSid(account, WinCreatorOwnerSid) &&
         !IsWellKnownSid(account, WinCreatorOwnerRightsSid) &&
         GetSidIdentifierAuthority(account)->Value[5] != APPLICATIONS_AUTHORITY;
}

/* With no list of rules at all, as on FAT, everyone may write. */
static bool shuts_strangers_out(ACL *rules) {
  for (DWORD i = 0; rules && i < rules->AceCount; i++) {
    void *rule = NULL;
    if (!GetAce(rules, i, &rule) || lets_stranger_write(rule))
      return false;
  }
  return rules != NULL;
}

static bool has_trusted_owner(const char *path, bool must_be_private) {
  PSECURITY_DESCRIPTOR descriptor = NULL;
  PSID owner = NULL;
  ACL *rules = NULL;
  if (GetNamedSecurityInfoA(path, SE_FILE_OBJECT,
                            OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION, &owner, NULL,
                            &rules, NULL, &descriptor) != ERROR_SUCCESS)
    return false;
  bool passes = owner && is_trusted(owner) && (!must_be_private || shuts_strangers_out(rules));
  LocalFree(descriptor);
  return passes;
}

bool file_is_trusted(const char *path) {
  return has_trusted_owner(path, false);
}

/* An elevated process gives what it makes to the administrators. */
bool folder_is_private(const char *path) {
  return is_folder(path) && has_trusted_owner(path, true);
}
