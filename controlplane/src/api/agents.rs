//! Invites and lists agents.

use ballast_proto::{AgentInfo, v1, v1::agent_service_server::AgentService};
use tonic::{Request, Response, Status};

use super::{
    Answer, Api, access,
    page::{self, Page},
};
use crate::{
    clock,
    identity::{AgentId, Identity},
};

#[tonic::async_trait]
impl AgentService for Api {
    async fn list_agents(&self, request: Request<v1::ListAgentsRequest>) -> Answer<v1::ListAgentsResponse> {
        let request = request.into_inner();
        let page = Page::of_size(request.page_size)?;
        let after = page::read_token(&request.page_token, |token| {
            token.split_once('/').and_then(|(site, namespace)| AgentId::new(site, namespace).ok())
        })?;
        let mut records = self.store.agents(after.as_ref(), page.limit()).await?;
        let next_page_token = page.cut(&mut records, |record| record.id.to_string());
        let agents = records.into_iter().map(|record| {
            let connected = self.fleet.is_connected(&record.id);
            v1::Agent::from(AgentInfo {
                site: record.id.site().into(),
                namespace: record.id.namespace().into(),
                connected,
                version: record.version,
                // Keepalive ends the stream of an agent that has gone quiet.
                last_seen: if connected { Some(clock::now()) } else { record.last_seen },
                cluster_count: self.fleet.cluster_count(&record.id).try_into().unwrap_or(u32::MAX),
            })
        });
        Ok(Response::new(v1::ListAgentsResponse { agents: agents.collect(), next_page_token }))
    }

    async fn invite_agent(
        &self,
        request: Request<v1::InviteAgentRequest>,
    ) -> Answer<v1::InviteAgentResponse> {
        let by = access::calling_admin(&request)?;
        let agent = AgentId::new(&request.get_ref().site, &request.get_ref().namespace)?;
        let connection = self
            .authority
            .connection(&Identity::Agent(agent.clone()), &self.endpoint)
            .map_err(|error| Status::internal(format!("cannot issue a certificate: {error}")))?;
        self.store.record_invitation(&agent).await?;
        tracing::info!(%agent, "agent invited by {by}");
        Ok(Response::new(v1::InviteAgentResponse { connection: Some(connection.into()) }))
    }
}
